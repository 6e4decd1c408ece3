import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { bytes, count, share, signed } from "../format";
import { Page, Select } from "../parts/controls";
import { Findings, type Finding } from "../parts/Findings";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table, type Column } from "../parts/Table";
import { ofTables, useUrl } from "../url";
import { heapEvidence } from "./evidence";
import { TypeLink, WORKING } from "./objects";
import { PathGraph, type Path } from "./PathGraph";

interface Change {
  count: number;
  bytes: number;
}

interface Answer {
  objects: number;
  bytes: number;
  old_bytes: number;
  findings: Finding[];
  changes: Paged<Change & { name: string; new: Change }>;
  paths: Paged<Path & { new_bytes: number; text: string; type: string }>;
}

// More make a picture that cannot be read.
const MOST_DRAWN = 20;

function change<Row extends Change>(id: "bytes" | "count", title: string): Column<Row> {
  return {
    id,
    title,
    numeric: true,
    cell: (row) => (
      <span class={row[id] > 0 ? "grew" : "shrank"} data-value={row[id]}>
        {signed(row[id], id === "bytes" ? bytes : count)}
      </span>
    ),
  };
}

function GrownPaths({ paths }: Pick<Answer, "paths">): VNode {
  return (
    <>
      <h2>The paths to what has grown</h2>
      <Table
        list={paths}
        noun="path"
        columns={(of) => [
          { ...of.numbers("new_bytes", "New", bytes), hint: "The growth that is counted on this path alone" },
          change("bytes", "Bytes"),
          change("count", "Count"),
          { id: "type", title: "Type", cell: (row) => <TypeLink name={row.type} /> },
          { id: "text", title: "Path" },
        ]}
      />
      {paths.rows.length > MOST_DRAWN && <p class="muted">The first {MOST_DRAWN} of these rows:</p>}
      <PathGraph
        paths={paths.rows.slice(0, MOST_DRAWN)}
        ending={(path) => `${signed(path.count, count)}, ${signed(path.bytes, bytes)}`}
      />
    </>
  );
}

export function Growth({ brief }: { brief?: boolean }): VNode {
  const url = useUrl();
  const answer = useAnswer<Answer>("heap/comparison", { baseline: url.baseline, ...ofTables(url, "changes", "paths") });
  return (
    <Loaded answer={answer} what={WORKING}>
      {(growth) => (
        <>
          <p id="growth">
            Alive: <b data-value={growth.bytes}>{signed(growth.bytes, bytes)}</b>, which is{" "}
            {signed(growth.bytes, (size) => share(size, growth.old_bytes))}, and {signed(growth.objects, count)} objects
          </p>
          <Findings findings={growth.findings} evidence={heapEvidence} />
          {growth.changes.count === 0 ? (
            <Empty>No type has changed.</Empty>
          ) : (
            <Table
              list={growth.changes}
              noun="changed type"
              columns={(of) => [
                change("bytes", "Bytes"),
                change("count", "Count"),
                of.numbers("new.bytes", "Bytes now", bytes),
                of.numbers("new.count", "Count now"),
                { id: "name", title: "Type", cell: (row) => (row.new.count ? <TypeLink name={row.name} /> : row.name) },
              ]}
            />
          )}
          {!brief && growth.paths.count > 0 && <GrownPaths paths={growth.paths} />}
        </>
      )}
    </Loaded>
  );
}

export function Comparison(): VNode {
  const { heap, is_live: isLive } = useAbout();
  const baselines = heap?.baselines ?? [];
  const baseline = useUrl().baseline ?? String(baselines.length - 1);
  if (baselines.length === 0) {
    const advice = isLive
      ? "Let the process run for a while, and take a snapshot again."
      : "Open two with `clrscope view NEW --baseline OLD`.";
    return (
      <Empty>
        <Message text={`There is no earlier heap to compare with. ${advice}`} />
      </Empty>
    );
  }
  return (
    <>
      <div class="toolbar">
        <Select
          name="baseline"
          label="Baseline"
          value={baseline}
          options={baselines.map((title, index) => [String(index), title])}
        />
      </div>
      <Page>
        <Growth />
      </Page>
    </>
  );
}
