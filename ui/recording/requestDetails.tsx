// What requests cost, and what was awaited.
import type { VNode } from "preact";
import { useMetricTable } from "../about";
import { amount, count, counted, seconds, type Unit } from "../format";
import { Link } from "../parts/controls";
import { Table } from "../parts/Table";
import { useUrl } from "../url";
import type { Details, Site } from "./fields";
import { useSelection } from "./selection";
import type { Times } from "./serviceDetails";
import { siteColumn } from "./sites";

interface Group {
  requests: number;
  mean_seconds: number;
  metrics: Record<string, { per_request: number; samples: number }>;
}

interface Timed {
  per_request: number;
  median_seconds: number;
  p99_seconds: number;
  longest: { seconds: number; trace_id: string };
  slowest: Group;
  rest: Group;
  differences: (Site & { slowest: number; rest: number })[];
}

export type Endpoint = Times & { total: number; requests: number } & Partial<Timed>;

interface Awaited {
  total: number;
  count: number;
  idle: number;
}

export interface RequestFields {
  endpoints?: Endpoint[];
  awaited?: (Awaited & { kind: string })[];
}

function mean(unit: Unit, value: number): string {
  return unit === "count" ? value.toPrecision(3) : amount(unit, Math.round(value));
}

function Slowest({ endpoint }: { endpoint: Endpoint }): VNode | null {
  const { metric } = useSelection();
  const table = useMetricTable();
  const { name, slowest, rest, longest, differences = [] } = endpoint;
  if (!slowest?.requests || !rest?.requests || !longest) {
    return null;
  }
  const rows = [
    {
      what: "Duration",
      unit: "nanoseconds" as Unit,
      slowest: slowest.mean_seconds * 1e9,
      rest: rest.mean_seconds * 1e9,
    },
    ...Object.entries(slowest.metrics).map(([each, { per_request: own, samples }]) => ({
      what: `${table[each].title}, from ${count(samples)} and ${counted(rest.metrics[each].samples, "sample")}`,
      unit: table[each].unit,
      slowest: own,
      rest: rest.metrics[each].per_request,
    })),
  ];
  const compared = { view: "flame", endpoint: name, speed: "slowest", scale: "share" };
  return (
    <>
      <h2>
        {name}: each of the {counted(slowest.requests, "slowest request")} beside the other {count(rest.requests)}{" "}
        <Link to={{ ...compared, base: "self", base_endpoint: name, base_speed: "rest" }}>Compare their stacks →</Link>
      </h2>
      <Table
        name="slowest"
        rows={rows}
        columns={(of) => [
          { ...of.numbers("slowest", "Slowest 1%", (row) => row.slowest), cell: (row) => mean(row.unit, row.slowest) },
          { ...of.numbers("rest", "The rest", (row) => row.rest), cell: (row) => mean(row.unit, row.rest) },
          { id: "what", title: "For each request", value: (row) => row.what },
        ]}
      />
      {differences.length > 0 && (
        <Table
          name="differences"
          rows={differences}
          page={10}
          columns={(of) => [
            of.numbers(
              "slowest",
              "Slowest 1%",
              (row) => row.slowest,
              (value) => mean(table[metric].unit, value),
            ),
            of.numbers(
              "rest",
              "The rest",
              (row) => row.rest,
              (value) => mean(table[metric].unit, value),
            ),
            siteColumn("Where they have more", (row) => row),
            { id: "what", title: "", value: (row) => row.what ?? "" },
          ]}
        />
      )}
      {longest.trace_id && (
        <p class="muted">
          The slowest took {seconds(longest.seconds)}:{" "}
          <Link to={{ view: "flame", trace: longest.trace_id }}>trace {longest.trace_id}</Link>
        </p>
      )}
    </>
  );
}

export function EndpointDetails({ endpoints, total }: { endpoints: Endpoint[]; total: number }): VNode {
  const { metric, format } = useSelection();
  const table = useMetricTable();
  const url = useUrl();
  // An Activity that is no request has no times.
  const orNone = (show: (value: number) => string) => (value: number) => (value < 0 ? "" : show(value));
  return (
    <>
      <h2>By endpoint</h2>
      <Table
        name="endpoints"
        rows={endpoints}
        sort="-total"
        page={25}
        columns={(of) => [
          of.portions("total", "Total", (row) => row.total, total, format),
          of.numbers(
            "each",
            "Each",
            (row) => row.per_request ?? -1,
            orNone((value) => mean(table[metric].unit, value)),
          ),
          of.numbers("requests", "Requests", (row) => row.requests),
          of.numbers("median", "Median", (row) => row.median_seconds ?? -1, orNone(seconds)),
          of.numbers("p99", "99%", (row) => row.p99_seconds ?? -1, orNone(seconds)),
          {
            id: "name",
            title: "Endpoint",
            value: (row) => row.name,
            cell: (row) => <Link to={{ endpoint: row.name }}>{row.name}</Link>,
          },
        ]}
      />
      {(url.endpoint || endpoints.length === 1) && <Slowest endpoint={endpoints[0]} />}
    </>
  );
}

export function AwaitDetails({ details }: { details: Details<Site & Awaited> & RequestFields }): VNode {
  const { format } = useSelection();
  return (
    <>
      <h2>What was awaited</h2>
      <Table
        name="awaited"
        rows={details.awaited ?? []}
        columns={(of) => [
          of.portions("total", "Awaited", (row) => row.total, details.total, format),
          of.numbers("idle", "Of that idle", (row) => row.idle, format),
          of.numbers("count", "Awaits", (row) => row.count),
          { id: "kind", title: "Kind", value: (row) => row.kind },
        ]}
      />
      <h2>Where it was awaited</h2>
      <Table
        name="sites"
        rows={details.sites ?? []}
        total={details.counts.sites}
        page={25}
        columns={(of) => [
          of.portions("total", "Awaited", (row) => row.total, details.total, format),
          of.numbers("idle", "Of that idle", (row) => row.idle, format),
          of.numbers("count", "Awaits", (row) => row.count),
          { id: "what", title: "Kind", value: (row) => row.what ?? "" },
          siteColumn("Awaited in", (row) => row),
        ]}
      />
    </>
  );
}
