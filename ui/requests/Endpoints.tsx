import type { VNode } from "preact";
import { useMetricTable } from "../about";
import { useAnswer } from "../api";
import { mean, seconds, share } from "../format";
import { Link, Page } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table, type Column } from "../parts/Table";
import { useSelection } from "../recording/selection";
import { ofTables, useUrl } from "../url";
import { PARTS } from "./parts";

/** An Activity that is no request has no durations. */
export interface EndpointRow {
  name: string;
  total: number;
  requests: number;
  per_request: number | null;
  median_seconds?: number;
  p99_seconds?: number;
}

export interface Times {
  name: string;
  mean_seconds: number;
  part_seconds: Record<string, number>;
}

const UNNAMED = new Map([
  ["(unread)", "samples whose request could not be read"],
  ["(not seen)", "requests whose end was not recorded"],
]);

const NAME: Column<{ name: string }> = {
  id: "name",
  title: "Endpoint",
  cell: ({ name }) => (
    <span class="name">
      <Link to={{ view: "endpoint", endpoint: name }}>{name}</Link>
      <span class="muted"> {UNNAMED.get(name)}</span>
    </span>
  ),
};

function TimeTable({ times }: { times: Paged<Times> }): VNode {
  const isLarge = (part: string): boolean => times.rows.some((row) => row.part_seconds[part] > row.mean_seconds / 200);
  const column = (part: string): Column<Times> => ({
    id: `part_seconds.${part}`,
    title: PARTS[part][0],
    numeric: true,
    cell: ({ part_seconds: { [part]: own }, mean_seconds: whole }) =>
      own > 0 && (
        <span data-value={own}>
          {seconds(own)} <span class="muted">{share(own, whole)}</span>
        </span>
      ),
  });
  return (
    <>
      <h2>Where the time of a request goes, on average</h2>
      <Table
        list={times}
        noun="endpoint"
        columns={(of) => [
          of.numbers("mean_seconds", "Duration", seconds),
          ...Object.keys(PARTS).filter(isLarge).map(column),
          NAME,
        ]}
      />
    </>
  );
}

export function Endpoints(): VNode {
  const { filter, metric, format, summary } = useSelection();
  const { title, unit } = useMetricTable()[metric];
  const answer = useAnswer<{ endpoints: Paged<EndpointRow>; times: Paged<Times> }>("recording/endpoints", {
    ...filter,
    ...ofTables(useUrl()),
  });
  return (
    <Page>
      {filter.endpoint && (
        <p>
          <Link to={{ endpoint: "" }}>Show all endpoints</Link>
        </p>
      )}
      <Loaded answer={answer}>
        {({ endpoints, times }) =>
          endpoints.count === 0 ? (
            <Empty>No request is in this selection.</Empty>
          ) : (
            <>
              <Table
                list={endpoints}
                noun="endpoint"
                columns={(of) => [
                  of.portions("total", title, summary?.total ?? 0, format),
                  of.numbers("per_request", "For each request", (value) => mean(unit, value)),
                  of.numbers("requests", "Requests"),
                  of.numbers("median_seconds", "Median duration", seconds),
                  of.numbers("p99_seconds", "99%", seconds),
                  NAME,
                ]}
              />
              {times.count > 0 && <TimeTable times={times} />}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
