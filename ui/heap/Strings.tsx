import type { VNode } from "preact";
import { useAnswer } from "../api";
import { bytes, count, counted } from "../format";
import { Loaded } from "../parts/notices";
import { Table } from "../parts/Table";
import { ObjectLink, WORKING, type HeapObject } from "./objects";

interface Answer {
  strings: number;
  bytes: number;
  copies: number;
  wasted: number;
  duplicates: (HeapObject & { count: number; wasted: number; path: string })[];
}

export function Strings(): VNode {
  const answer = useAnswer<Answer>("heap/strings");
  return (
    <div class="page">
      <Loaded answer={answer} what={WORKING}>
        {(all) => (
          <>
            <p>
              {bytes(all.bytes)} in {counted(all.strings, "live string")}. Copies of others waste{" "}
              <b>{bytes(all.wasted)}</b> in {count(all.copies)}.
            </p>
            <Table
              name="strings"
              rows={all.duplicates}
              sort="-wasted"
              columns={(of) => [
                of.portions("wasted", "Wasted", (row) => row.wasted, all.wasted, bytes),
                of.numbers("count", "Count", (row) => row.count),
                {
                  id: "text",
                  title: "One of them",
                  value: (row) => row.text ?? "",
                  cell: (row) => <ObjectLink object={row} />,
                },
                { id: "path", title: "It is at", value: (row) => row.path },
              ]}
            />
          </>
        )}
      </Loaded>
    </div>
  );
}
