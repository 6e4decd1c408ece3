import type { VNode } from "preact";
import { useMetricTable } from "../about";
import { useAnswer } from "../api";
import { count, counted, mean, seconds, type Unit } from "../format";
import { Link, Onward, Page } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { allOf, type Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import type { Site } from "../recording/fields";
import { OwnCode } from "../recording/Functions";
import { useSelection } from "../recording/selection";
import { siteColumn } from "../recording/sites";
import { FILTER, ofTables, useUrl } from "../url";
import type { EndpointRow, Times } from "./Endpoints";
import { OperationTable, type Operation } from "./Operations";
import { TimeSplit } from "./parts";
import { RequestTable } from "./Waterfall";

interface Group {
  requests: number;
  mean_seconds: number;
  metrics: Record<string, { per_request: number; samples: number }>;
}

interface Speeds {
  slowest: Group;
  rest: Group;
  differences: Paged<Site & { slowest: number; rest: number }>;
}

interface Answer {
  endpoint: (EndpointRow & Partial<Times & Speeds>) | null;
  endpoint_count: number;
  operations: Paged<Operation>;
}

function Slowest({ slowest, rest, differences }: Speeds): VNode {
  const { metric, filter } = useSelection();
  const table = useMetricTable();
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
  const same = Object.fromEntries(FILTER.map((name) => [`base_${name}`, filter[name]]));
  const each = (value: number): string => mean(table[metric].unit, value);
  return (
    <>
      <h2>
        Each of the {counted(slowest.requests, "slowest request")} beside the other {count(rest.requests)}{" "}
        <Onward to={{ view: "flame", speed: "slowest", ...same, base: "self", base_speed: "rest", scale: "count" }}>
          Compare their stacks
        </Onward>
      </h2>
      <Table
        list={allOf("slowest", rows)}
        columns={() => [
          {
            id: "slowest",
            title: "Slowest 1%",
            numeric: true,
            isUnsorted: true,
            cell: (row) => mean(row.unit, row.slowest),
          },
          { id: "rest", title: "The rest", numeric: true, isUnsorted: true, cell: (row) => mean(row.unit, row.rest) },
          { id: "what", title: "For each request" },
        ]}
      />
      {differences.count > 0 && (
        <Table
          list={differences}
          noun="line"
          columns={(of) => [
            of.numbers("slowest", "Slowest 1%", each),
            of.numbers("rest", "The rest", each),
            siteColumn("function", "Where they have more"),
            { id: "what", title: "What" },
          ]}
        />
      )}
    </>
  );
}

function Shown({ endpoint, operations }: Answer & { endpoint: object }): VNode {
  const { metric, format } = useSelection();
  const { title, unit } = useMetricTable()[metric];
  const { slowest, rest, differences, median_seconds: median, p99_seconds: p99 = 0, per_request: each } = endpoint;
  return (
    <>
      <h2 class="subject">{endpoint.name}</h2>
      <p class="row" id="endpoint">
        <span>
          <b data-value={endpoint.requests}>{count(endpoint.requests)}</b> requests
          {median !== undefined && `: half took up to ${seconds(median)}, and 99% up to ${seconds(p99)}`}.
        </span>
        <span>
          {title}: <b data-value={endpoint.total}>{format(endpoint.total)}</b>
          {each !== null && `, or ${mean(unit, each)} for each`}.
        </span>
        <Onward to={{ view: "flame" }}>Flame graph</Onward>
      </p>
      {endpoint.part_seconds && (
        <>
          <h2>Where the {seconds(endpoint.mean_seconds ?? 0)} of an average request go</h2>
          <TimeSplit parts={endpoint.part_seconds} />
        </>
      )}
      <OwnCode />
      {operations.count > 0 && <OperationTable list={operations} />}
      {slowest?.requests && rest?.requests && differences ? <Slowest {...{ slowest, rest, differences }} /> : null}
      <RequestTable />
    </>
  );
}

export function Endpoint(): VNode {
  const answer = useAnswer<Answer>("recording/endpoint", {
    ...useSelection().filter,
    ...ofTables(useUrl(), "differences", "operations"),
  });
  return (
    <Page>
      <Loaded answer={answer}>
        {({ endpoint, ...rest }) =>
          endpoint && rest.endpoint_count === 1 ? (
            <Shown endpoint={endpoint} {...rest} />
          ) : (
            <Empty>
              {endpoint ? "Several endpoints are" : "No request is"} in this selection. Choose one above, or under{" "}
              <Link to={{ view: "endpoints", endpoint: "" }}>Endpoints</Link>.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
