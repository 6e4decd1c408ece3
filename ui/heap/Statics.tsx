import type { VNode } from "preact";
import { useAnswer } from "../api";
import { Page } from "../parts/controls";
import { Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { ofTables, useUrl } from "../url";
import { ThreadLink, ValueText, type Value } from "./objects";

interface Answer {
  has_all: boolean;
  statics: Paged<{ name: string; thread: number | null; initialized: boolean; value: Value }>;
}

export function Statics(): VNode {
  return (
    <Page>
      <Loaded answer={useAnswer<Answer>("heap/statics", ofTables(useUrl()))}>
        {({ has_all: hasAll, statics }) => (
          <>
            {!hasAll && <p class="muted">This snapshot has only the static fields that reference an object.</p>}
            <Table
              list={statics}
              noun="field"
              columns={() => [
                { id: "name", title: "Field" },
                { id: "thread", title: "Of", cell: ({ thread }) => thread && <ThreadLink id={thread} /> },
                {
                  id: "value.text",
                  title: "Value",
                  cell: ({ value, initialized }) => (
                    <>
                      <ValueText value={value} />
                      {!initialized && <span class="tag">the static constructor has not finished</span>}
                    </>
                  ),
                },
              ]}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
