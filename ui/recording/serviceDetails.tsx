// Outgoing operations, and where the time of requests goes.
import type { VNode } from "preact";
import { count, seconds, share } from "../format";
import { Link } from "../parts/controls";
import { Table } from "../parts/Table";
import type { Details, Site } from "./fields";
import { useSelection } from "./selection";
import { siteColumn } from "./sites";

const PARTS: Record<string, string> = {
  cpu: "CPU",
  gc: "GC",
  locks: "Locks",
  queue: "Thread pool queue",
  connection: "Database connection",
  sql: "SQL",
  http: "HTTP",
  redis: "Redis",
  file: "Files",
  blocked: "Blocked",
  other: "Other",
};

export interface Times {
  name: string;
  mean_seconds?: number;
  part_seconds?: Record<string, number>;
}

interface Operation extends Site {
  kind: string;
  text: string;
  count: number;
  total: number;
  per_request: number;
  median: number;
  failed: number;
  connections: number;
  connection_wait: number;
  dns: number;
  connect: number;
  tls: number;
}

interface Step {
  start_seconds: number;
  seconds: number;
  part: string;
  sampled: boolean;
  text: string;
  site: Site | null;
}

export interface Request {
  endpoint: string;
  trace_id: string;
  seconds: number;
  steps: Step[];
  step_count: number;
}

export interface ServiceFields {
  operations?: Operation[];
  waterfall?: Request | null;
}

export function TimeDetails({ endpoints }: { endpoints: Times[] }): VNode | null {
  const rows = endpoints.flatMap(({ name, mean_seconds: mean, part_seconds: parts }) =>
    mean && parts ? [{ name, mean, parts }] : [],
  );
  const shown = Object.keys(PARTS).filter((part) => rows.some((row) => row.parts[part] > row.mean / 200));
  return rows.length === 0 ? null : (
    <>
      <h2>Where the time of a request goes</h2>
      <Table
        name="times"
        rows={rows}
        sort="-mean"
        page={25}
        columns={(of) => [
          of.numbers("mean", "Mean", (row) => row.mean, seconds),
          ...shown.map((part) =>
            of.numbers(
              part,
              PARTS[part],
              (row) => row.parts[part] / row.mean,
              (value) => (value > 0 ? share(value, 1) : ""),
            ),
          ),
          {
            id: "name",
            title: "Endpoint",
            value: (row) => row.name,
            cell: (row) => <Link to={{ endpoint: row.name }}>{row.name}</Link>,
          },
        ]}
      />
    </>
  );
}

export function Waterfall({ request }: { request: Request }): VNode {
  const percent = (time: number): string => `${(100 * time) / request.seconds}%`;
  return (
    <>
      <h2>
        The slowest request: {request.endpoint}, {seconds(request.seconds)}{" "}
        {request.trace_id && <Link to={{ view: "flame", trace: request.trace_id }}>Its stacks →</Link>}
      </h2>
      <Table
        name="waterfall"
        rows={request.steps}
        total={request.step_count}
        page={40}
        columns={(of) => [
          of.numbers("start", "At", (row) => row.start_seconds, seconds),
          of.numbers("seconds", "For", (row) => row.seconds, seconds),
          {
            id: "bar",
            title: "",
            value: (row) => row.start_seconds,
            cell: (row) => (
              <span class="waterfall" title={row.sampled ? "From samples" : "Timed"}>
                <i
                  class={row.sampled ? "sampled" : ""}
                  style={{ left: percent(row.start_seconds), width: percent(row.seconds) }}
                />
              </span>
            ),
          },
          { id: "part", title: "Part", value: (row) => PARTS[row.part] },
          { id: "text", title: "What", value: (row) => row.text, cell: (row) => <Text text={row.text} /> },
          siteColumn("Where", (row) => row.site),
        ]}
      />
    </>
  );
}

function Text({ text }: { text: string }): VNode {
  return (
    <code class="operation" title={text}>
      {text}
    </code>
  );
}

export function OperationDetails({ details }: { details: Details<never> & ServiceFields }): VNode {
  const { format } = useSelection();
  const rows = details.operations ?? [];
  const optional: [keyof Operation & string, string, (value: number) => string][] = [
    ["failed", "Failed", count],
    ["connections", "New connections", count],
    ["connection_wait", "Wait for one", format],
    ["dns", "DNS", format],
    ["connect", "Connect", format],
    ["tls", "TLS", format],
  ];
  return (
    <>
      <h2>Outgoing operations</h2>
      <Table
        name="operations"
        rows={rows}
        total={details.counts.operations}
        sort="-total"
        page={25}
        columns={(of) => [
          of.portions("total", "Total", (row) => row.total, details.total, format),
          of.numbers("count", "Count", (row) => row.count),
          of.numbers("median", "Median", (row) => row.median, format),
          of.numbers(
            "per_request",
            "Per request",
            (row) => row.per_request,
            (value) => (value > 0 ? String(Number(value.toPrecision(3))) : ""),
          ),
          ...optional
            .filter(([field]) => rows.some((row) => row[field]))
            .map(([field, title, show]) =>
              of.numbers(
                field,
                title,
                (row) => Number(row[field]),
                (value) => (value > 0 ? show(value) : ""),
              ),
            ),
          { id: "kind", title: "Kind", value: (row) => row.kind },
          { id: "text", title: "Operation", value: (row) => row.text, cell: (row) => <Text text={row.text} /> },
          siteColumn("Made in", (row) => row),
        ]}
      />
    </>
  );
}
