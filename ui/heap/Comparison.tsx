import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { bytes, count, signed } from "../format";
import { Select } from "../parts/controls";
import { Findings, type Finding } from "../parts/Findings";
import { Empty, Loaded } from "../parts/notices";
import { Table, type Column } from "../parts/Table";
import { useUrl } from "../url";
import { heapEvidence } from "./HeapOverview";
import { TypeLink, WORKING } from "./objects";
import { PathGraph, type Path } from "./PathGraph";

interface Row {
  name: string;
  count: number;
  bytes: number;
  new: { count: number; bytes: number };
}

interface Growth {
  objects: number;
  bytes: number;
  types: Row[];
  paths: Path[];
  findings: Finding[];
}

function change(id: "bytes" | "count", title: string, format: (size: number) => string): Column<Row> {
  return {
    id,
    title,
    numeric: true,
    value: (row) => row[id],
    cell: (row) => (
      <span class={row[id] > 0 ? "grew" : "shrank"} data-value={row[id]}>
        {signed(row[id], format)}
      </span>
    ),
  };
}

export function Comparison(): VNode {
  const { heap, live } = useAbout();
  const baselines = heap?.baselines ?? [];
  const baseline = useUrl().baseline ?? String(baselines.length - 1);
  const answer = useAnswer<Growth>(baselines.length > 0 ? "heap/comparison" : null, { baseline });
  if (baselines.length === 0) {
    return (
      <Empty>
        There is no earlier heap to compare with.{" "}
        {live ? (
          "Let the process run for a while, and take a snapshot again."
        ) : (
          <>
            Open two with <code>clrscope view NEW --baseline OLD</code>.
          </>
        )}
      </Empty>
    );
  }
  return (
    <>
      <div class="toolbar">
        <Select
          name="baseline"
          label="Since"
          value={baseline}
          options={baselines.map((title, index) => [String(index), title])}
        />
      </div>
      <div class="page">
        <Loaded answer={answer} what={WORKING}>
          {(growth) => (
            <>
              <p id="growth">
                Alive: <b data-value={growth.bytes}>{signed(growth.bytes, bytes)}</b> and{" "}
                {signed(growth.objects, count)} objects
              </p>
              <Findings findings={growth.findings} evidence={heapEvidence} />
              {growth.types.length === 0 ? (
                <Empty>No type has changed.</Empty>
              ) : (
                <Table
                  name="changes"
                  rows={growth.types}
                  sort="-bytes"
                  page={10}
                  columns={(of) => [
                    change("bytes", "Bytes", bytes),
                    change("count", "Count", count),
                    of.numbers("now", "Bytes now", (row) => row.new.bytes, bytes),
                    of.numbers("count_now", "Count now", (row) => row.new.count),
                    {
                      id: "name",
                      title: "Type",
                      value: (row) => row.name,
                      cell: (row) => <TypeLink name={row.name} />,
                    },
                  ]}
                />
              )}
              {growth.paths.length > 0 && (
                <>
                  <h2>Who holds what grew</h2>
                  <PathGraph
                    paths={growth.paths}
                    ending={(path) => `${signed(path.count, count)}, ${signed(path.bytes, bytes)}`}
                  />
                </>
              )}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
