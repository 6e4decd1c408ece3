// The overview's comparison with the baseline.
import type { VNode } from "preact";
import { useAbout, useMetricTable } from "../about";
import { useAnswer } from "../api";
import { mean, share, signed, time } from "../format";
import { Link, Onward } from "../parts/controls";
import { Findings, type Finding } from "../parts/Findings";
import { Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table, type Column } from "../parts/Table";
import { OperationText } from "../requests/Operations";
import { ofTables, useUrl } from "../url";
import { changeColumn, nameColumn, type FunctionRow } from "./Functions";
import { ChangeText } from "./names";
import { useSelection, type Change } from "./selection";

interface Figure {
  old: number;
  new: number;
  change: number;
  verdict: string;
}

interface ByRequest {
  endpoints: Paged<{ name: string; old_requests: number; new_requests: number; per_request: Figure; duration: Figure }>;
  operations: Paged<{ endpoint: string; text: string; count: Figure; time: Figure }>;
  left_out: string[];
}

interface Compared {
  old: number;
  new: number;
  change: Change;
  findings: Finding[];
  requests: ByRequest | null;
  functions: Paged<FunctionRow>;
}

function figures<Name extends string, Row extends Record<Name, Figure>>(
  name: Name,
  title: string,
  format: (value: number) => string,
): Column<Row> {
  const cell = ({ [name]: own }: Row): VNode => (
    <span class={own.verdict === "same" ? "muted" : own.change > 0 ? "grew" : "shrank"} data-value={own.change}>
      {format(own.old)} → {format(own.new)}
    </span>
  );
  return { id: `${name}.change`, title, numeric: true, cell } as Column<Row>;
}

function Requests({ requests }: { requests: ByRequest }): VNode {
  const { metric } = useSelection();
  const own = useMetricTable()[metric];
  const { recording } = useAbout();
  const hasWallTime = [recording?.metrics, recording?.baseline?.metrics ?? ["wall"]].every((all) =>
    all?.includes("wall"),
  );
  // A request that takes longer at the same cost has waited.
  const metricOf = ({ duration, per_request: cost }: Record<"duration" | "per_request", Figure>): string =>
    hasWallTime && own.unit === "nanoseconds" && Math.abs(cost.change) < Math.abs(duration.change) / 4
      ? "wall"
      : metric;
  return (
    <>
      <h3>For each request</h3>
      <Table
        list={requests.endpoints}
        noun="endpoint"
        columns={(of) => [
          figures("duration", "Median duration", time),
          figures("per_request", own.title, (value) => mean(own.unit, value)),
          of.numbers("old_requests", "Requests before"),
          of.numbers("new_requests", "Requests now"),
          {
            id: "name",
            title: "Endpoint",
            cell: (row) => <Link to={{ view: "flame", endpoint: row.name, metric: metricOf(row) }}>{row.name}</Link>,
          },
        ]}
      />
      {requests.left_out.length > 0 && (
        <p class="muted">Not compared, as one side has too few requests or none: {requests.left_out.join(", ")}.</p>
      )}
      {requests.operations.count > 0 && (
        <Table
          list={requests.operations}
          noun="changed operation"
          columns={() => [
            figures("count", "Count", (value) => mean("count", value)),
            figures("time", "Time", time),
            { id: "endpoint", title: "Endpoint" },
            { id: "text", title: "Operation", cell: ({ text }) => <OperationText text={text} /> },
          ]}
        />
      )}
    </>
  );
}

const BASELINES: Record<string, string> = {
  time: "Baseline, scaled to the same duration",
  share: "Baseline, scaled to the same total",
  count: "Baseline, scaled to the same number of requests",
};

export function Changes(): VNode {
  const { stacks, summary, format } = useSelection();
  const differs = summary?.baseline?.warnings.some(({ kind }) => kind === "different-durations");
  const scale = stacks.scale ?? (differs ? "time" : undefined);
  const answer = useAnswer<Compared>(summary?.baseline ? "recording/comparison" : null, {
    ...stacks,
    ...ofTables(useUrl(), "changes", "endpoint_changes", "operation_changes"),
    scale,
  });
  const bar = (label: string, value: number, longest: number, colour: string): VNode => (
    <>
      <span>{label}</span>
      <b class="number" data-value={value}>
        {format(value)}
      </b>
      <i style={{ width: share(value, longest), background: `var(--${colour})` }} />
    </>
  );
  return (
    <section id="comparison">
      <h2>
        What has changed <Onward to={{ view: "flame", scale }}>Flame graph of the change</Onward>
      </h2>
      <Loaded answer={answer}>
        {({ old, new: now, change, findings, requests, functions }) => (
          <>
            <div class="bars">
              {bar(BASELINES[scale ?? (requests ? "count" : "")] ?? "Baseline", old, Math.max(old, now), "dead")}
              {bar(requests ? "These requests" : "This selection", now, Math.max(old, now), "heap")}
            </div>
            <p id="change">
              <ChangeText change={change} />
              {old > 0 && `, which is ${signed(change[0], (size) => share(size, old))}`}
              {change[2] === 0 && ", and within the noise"}.
            </p>
            <Findings findings={findings} evidence={() => []} />
            {requests && <Requests requests={requests} />}
            {functions.count === 0 ? (
              <p class="muted">No function has changed beyond the noise.</p>
            ) : (
              <Table
                list={functions}
                noun="changed function"
                columns={(of) => [
                  changeColumn("self", Math.max(old, now)),
                  changeColumn("total", Math.max(old, now)),
                  of.numbers("total", "Total now", format),
                  nameColumn,
                ]}
              />
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
