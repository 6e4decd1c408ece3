import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { bytes, counted } from "../format";
import { Check, Link, Search } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { Table } from "../parts/Table";
import { adjust, useUrl } from "../url";
import { GENERATIONS, ObjectLink, TypeLink, WORKING, type Placed } from "./objects";

interface Row {
  name: string;
  count: number;
  bytes: number;
  retained?: number;
}

interface Totals {
  objects: number;
  bytes: number;
  free_bytes: number | null;
  dead?: { objects: number; bytes: number };
  types: Row[];
}

export function TypeTable({ page }: { page: number }): VNode {
  const { reachable, type = "" } = useUrl();
  // The sizes are there at once, and what the types retain follows.
  const quick = useAnswer<Totals>("heap/types", { reachable });
  const full = useAnswer<Totals>(quick.data ? "heap/types" : null, { reachable, retained: "1" });
  const answer = (full.data && !full.pending) || full.error ? full : quick;
  const rows = useMemo(
    () => answer.data?.types.filter((row) => row.name.toLowerCase().includes(type.toLowerCase())) ?? [],
    [answer.data, type],
  );
  return (
    <Loaded answer={answer} what="Reading the heap">
      {(totals) => (
        <>
          <p id="heap-totals">
            <b data-value={totals.bytes}>{bytes(totals.bytes)}</b> in{" "}
            {totals.dead
              ? `${counted(totals.objects, "live object")}, and ${bytes(totals.dead.bytes)} in dead ones`
              : `${counted(totals.objects, "object")}, dead ones too`}
            .{totals.free_bytes !== null && ` ${bytes(totals.free_bytes)} between them is free.`}
          </p>
          {rows.length === 0 ? (
            <Empty>No type has “{type}” in its name.</Empty>
          ) : (
            <Table
              name="types"
              rows={rows}
              sort="-bytes"
              page={page}
              columns={(of) => [
                of.portions("bytes", "Bytes", (row) => row.bytes, totals.bytes, bytes),
                of.numbers("count", "Count", (row) => row.count),
                {
                  ...of.numbers(
                    "retained",
                    "Retained",
                    (row) => row.retained ?? -1,
                    (size) => (size < 0 ? "…" : bytes(size)),
                  ),
                  hint: "What would be freed with them",
                },
                { id: "name", title: "Type", value: (row) => row.name, cell: (row) => <TypeLink name={row.name} /> },
              ]}
            />
          )}
        </>
      )}
    </Loaded>
  );
}

export function Types(): VNode {
  return (
    <>
      <div class="toolbar">
        <Search name="type" hint="Search types  /" />
        <Check name="reachable" label="Leave dead objects out" />
      </div>
      <div class="page">
        <TypeTable page={100} />
      </div>
    </>
  );
}

export function Objects(): VNode {
  const { subject = "*", rows = "100" } = useUrl();
  const answer = useAnswer<{ count: number; bytes: number; objects: Placed[] }>("heap/objects", {
    subject,
    limit: rows,
  });
  return (
    <div class="page">
      <h2 class="subject">{subject}</h2>
      <Loaded answer={answer} what={WORKING}>
        {(found) => (
          <>
            <p class="row">
              {bytes(found.bytes)} in {counted(found.count, "object")}. These retain most.
              <Link to={{ view: "paths", subject }}>What holds them →</Link>
            </p>
            <Table
              name="objects"
              rows={found.objects}
              page={Infinity}
              sort="-retained"
              columns={(of) => [
                of.numbers(
                  "retained",
                  "Retained",
                  (row) => row.retained,
                  (size) => (size === 0 ? "dead" : bytes(size)),
                ),
                of.numbers("size", "Size", (row) => row.size, bytes),
                {
                  id: "generation",
                  title: "In",
                  value: (row) => (row.generation === null ? "" : GENERATIONS[row.generation]),
                },
                {
                  id: "object",
                  title: "Object",
                  value: (row) => row.address,
                  cell: (row) => <ObjectLink object={row} />,
                },
              ]}
            />
            {found.count > found.objects.length && (
              <p>
                <button onClick={() => adjust({ rows: String(Number(rows) * 4) })}>Show more</button>
              </p>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
