import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { moment, seconds } from "../format";
import { Link, Onward, Page } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import type { Site } from "../recording/fields";
import { useSelection } from "../recording/selection";
import { SiteLink } from "../recording/sites";
import { cleared, ofTables, useUrl, without, type State } from "../url";
import { OperationText } from "./Operations";
import { PARTS, TimeSplit } from "./parts";

interface Step {
  start_seconds: number;
  seconds: number;
  part: string;
  sampled: boolean;
  text: string;
  site: Site | null;
}

interface Request {
  endpoint: string;
  trace_id: string;
  start_seconds: number;
  seconds: number;
}

interface Timed extends Request {
  part_seconds: Record<string, number>;
  steps: Paged<Step>;
}

// The metrics in which a step's line has weight, the best first.
const METRICS_OF_PART: Record<string, string[]> = {
  cpu: ["cpu", "wall"],
  gc: ["alloc", "wall"],
  locks: ["locks", "wall"],
  blocked: ["wall"],
  queue: ["awaits"],
  other: ["awaits", "wall"],
};

export function RequestTable(): VNode {
  const url = useUrl();
  const answer = useAnswer<Paged<Request & { id: number }>>("recording/requests", {
    ...without(useSelection().filter, "request"),
    ...ofTables(url, "requests"),
  });
  return (
    <>
      <h2>Requests</h2>
      <Loaded answer={answer}>
        {(list) => (
          <Table
            list={list}
            noun="request"
            columns={(of) => [
              of.numbers("seconds", "Duration", seconds),
              of.numbers("start_seconds", "At", moment),
              {
                id: "endpoint",
                title: "Request",
                cell: ({ id, endpoint }) => (
                  <Link to={{ view: "waterfall", request: String(id) }} current={url.request === String(id)}>
                    {endpoint}
                  </Link>
                ),
              },
              { id: "trace_id", title: "Trace" },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

function Steps({ request }: { request: Timed }): VNode {
  const { filter } = useSelection();
  const recorded = useAbout().recording?.metrics ?? [];
  const percent = (time: number): string => `${(100 * time) / request.seconds}%`;
  // A request is shown whole, also where it leaves the selected range or thread.
  const placeOf = ({ part }: Step): State => ({
    ...cleared(["thread", "from", "to"]),
    metric: [...(METRICS_OF_PART[part] ?? ["io"]), filter.metric ?? ""].find((each) => recorded.includes(each)),
  });
  const withStack = request.steps.rows.filter((step) => step.site && step.part !== "gc");
  const longest = withStack.toSorted((one, other) => other.seconds - one.seconds).at(0);
  return (
    <>
      <h2 class="subject">
        {filter.request ? "" : "The slowest request: "}
        {request.endpoint}
      </h2>
      <p class="row" id="request">
        <span>
          It began at {moment(request.start_seconds)}, and took{" "}
          <b data-value={request.seconds}>{seconds(request.seconds)}</b>.
        </span>
        {request.trace_id && <span class="muted">Trace {request.trace_id}</span>}
        {longest && (filter.request || request.trace_id) && (
          <Onward to={{ view: "flame", ...placeOf(longest), ...(!filter.request && { trace: request.trace_id }) }}>
            Its call stacks
          </Onward>
        )}
      </p>
      <TimeSplit parts={request.part_seconds} />
      <Table
        list={request.steps}
        noun="step"
        columns={(of) => [
          of.numbers("start_seconds", "At", seconds),
          of.numbers("seconds", "For", seconds),
          {
            id: "sampled",
            title: "When",
            isUnsorted: true,
            cell: (row) => (
              <span class="waterfall">
                <i
                  style={{
                    left: percent(row.start_seconds),
                    width: percent(row.seconds),
                    background: `var(--${PARTS[row.part][1]})`,
                  }}
                />
              </span>
            ),
          },
          {
            id: "part",
            title: "Part",
            cell: (row) => (
              <>
                {PARTS[row.part][0]}
                {row.sampled && <span class="tag">from samples</span>}
              </>
            ),
          },
          { id: "text", title: "What", cell: (row) => <OperationText text={row.text} /> },
          {
            id: "site.function",
            title: "Where",
            cell: (row) => row.site && <SiteLink site={row.site} also={placeOf(row)} />,
          },
        ]}
      />
    </>
  );
}

export function Waterfall(): VNode {
  const answer = useAnswer<{ request: Timed | null }>("recording/waterfall", {
    ...useSelection().filter,
    ...ofTables(useUrl(), "steps"),
  });
  return (
    <Page>
      <Loaded answer={answer}>
        {({ request }) =>
          request ? <Steps request={request} /> : <Empty>No whole request is in this selection.</Empty>
        }
      </Loaded>
      <RequestTable />
    </Page>
  );
}
