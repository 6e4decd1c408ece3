import type { VNode } from "preact";
import { useAnswer } from "../api";
import { bytes, count, counted } from "../format";
import { Page } from "../parts/controls";
import { Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { ofTables, useUrl } from "../url";
import { ObjectLink, WORKING, type HeapObject } from "./objects";

interface Answer {
  strings: number;
  bytes: number;
  copies: number;
  wasted: number;
  duplicates: Paged<HeapObject & { count: number; wasted: number; path: string }>;
}

export function Strings(): VNode {
  return (
    <Page>
      <Loaded answer={useAnswer<Answer>("heap/strings", ofTables(useUrl()))} what={WORKING}>
        {(all) => (
          <>
            <p id="wasted">
              {bytes(all.bytes)} in {counted(all.strings, "live string")}. Copies of others waste{" "}
              <b data-value={all.wasted}>{bytes(all.wasted)}</b> in {count(all.copies)}.
            </p>
            <Table
              list={all.duplicates}
              noun="duplicated text"
              columns={(of) => [
                of.portions("wasted", "Wasted", all.wasted, bytes),
                of.numbers("count", "Count"),
                { id: "text", title: "One of them", cell: (row) => <ObjectLink object={row} /> },
                { id: "path", title: "Its path" },
              ]}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
