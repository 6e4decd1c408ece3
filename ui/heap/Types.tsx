import type { VNode } from "preact";
import { useAnswer } from "../api";
import { bytes, counted } from "../format";
import { Check, Onward, Page } from "../parts/controls";
import { Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { ofTables, useUrl } from "../url";
import { GENERATIONS, ObjectLink, TypeLink, WORKING, type Placed } from "./objects";

interface Totals {
  objects: number;
  bytes: number;
  free_bytes: number | null;
  dead?: { objects: number; bytes: number };
  types: Paged<{ name: string; count: number; bytes: number; retained?: number }>;
}

export function TypeTable({ brief }: { brief?: boolean }): VNode {
  const url = useUrl();
  const asked = { reachable: url.reachable, brief: brief ? "1" : "", ...ofTables(url, "types") };
  // The sizes are there at once, and what the types retain follows.
  const needsRetained = url.types_sort?.endsWith("retained");
  const quick = useAnswer<Totals>(needsRetained ? null : "heap/types", asked);
  const full = useAnswer<Totals>(quick.data || needsRetained ? "heap/types" : null, { ...asked, retained: "1" });
  return (
    <Loaded answer={full.data || full.error || needsRetained ? full : quick} what="Reading the heap">
      {(totals) => (
        <>
          <p id="heap-totals">
            <b data-value={totals.bytes}>{bytes(totals.bytes)}</b> in{" "}
            {totals.dead
              ? `${counted(totals.objects, "live object")}, and ${bytes(totals.dead.bytes)} in dead ones`
              : `${counted(totals.objects, "object")}, dead ones too`}
            .{totals.free_bytes !== null && ` ${bytes(totals.free_bytes)} between them is free.`}
          </p>
          <Table
            list={totals.types}
            noun="type"
            columns={(of) => [
              of.portions("bytes", "Bytes", totals.bytes, bytes),
              of.numbers("count", "Count"),
              { ...of.numbers("retained", "Retained", bytes), hint: "What would be freed with them" },
              { id: "name", title: "Type", cell: (row) => <TypeLink name={row.name} /> },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}

export function Types(): VNode {
  return (
    <>
      <div class="toolbar">
        <Check name="reachable" label="Leave dead objects out" />
      </div>
      <Page>
        <TypeTable />
      </Page>
    </>
  );
}

export function Objects(): VNode {
  const url = useUrl();
  const { subject = "*" } = url;
  const answer = useAnswer<{ bytes: number; objects: Paged<Placed & { display: string }> }>("heap/objects", {
    subject,
    ...ofTables(url),
  });
  return (
    <Page>
      <h2 class="subject">{subject}</h2>
      <Loaded answer={answer} what={WORKING}>
        {({ objects, bytes: size }) => (
          <>
            <p class="row" id="of-type">
              <span>
                <b data-value={size}>{bytes(size)}</b> in {counted(objects.count, "object")}
              </span>
              <Onward to={{ view: "paths", subject }}>Paths to roots</Onward>
            </p>
            <Table
              list={objects}
              noun="object"
              columns={(of) => [
                of.numbers("retained", "Retained", (size) => (size === 0 ? "dead" : bytes(size))),
                of.numbers("size", "Size", bytes),
                {
                  id: "generation",
                  title: "In",
                  cell: (row) => row.generation !== null && GENERATIONS[row.generation],
                },
                {
                  id: "address",
                  title: "Object",
                  cell: (row) => (
                    <>
                      <ObjectLink object={row} /> {row.text === undefined && <code>{row.display}</code>}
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
