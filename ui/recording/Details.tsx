// The tables that belong to the chosen metric.
import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { Link } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { Table } from "../parts/Table";
import type { Details as Fields, Thread } from "./fields";
import { BytesDetails, CollectionDetails } from "./memoryDetails";
import { AwaitDetails, EndpointDetails, type RequestFields } from "./requestDetails";
import { useSelection } from "./selection";
import { OperationDetails, TimeDetails, Waterfall, type ServiceFields } from "./serviceDetails";
import { MethodLink } from "./sites";
import { CallDetails, ExceptionDetails, LockDetails, PoolDetails, StallDetails } from "./waitDetails";

interface All extends Fields<never>, RequestFields, ServiceFields {
  threads: (Thread & { total: number })[];
}

function CompilationDetails({ details }: { details: Fields }): VNode {
  const { format } = useSelection();
  const methods = details.methods as unknown as { name: string; tier: string; total: number }[];
  return (
    <Table
      name="methods"
      rows={methods}
      total={details.counts.methods}
      sort="-total"
      page={25}
      columns={(of) => [
        of.portions("total", "Compiled for", (row) => row.total, details.total, format),
        { id: "tier", title: "Tier", value: (row) => row.tier },
        { id: "name", title: "Method", value: (row) => row.name, cell: (row) => <MethodLink name={row.name} /> },
      ]}
    />
  );
}

// A metric gets the first of these whose section it has.
const OF_SECTION: Record<string, (props: { details: All }) => VNode> = {
  sizes: BytesDetails,
  collections: CollectionDetails,
  compilations: CompilationDetails,
  waits: LockDetails,
  thread_pool: ({ details }) => <PoolDetails pools={details.thread_pools} />,
  throws: ExceptionDetails,
  awaits: AwaitDetails,
  operations: OperationDetails,
  stalls: StallDetails,
  calls: CallDetails,
};
const SHOWN_WHEN_EMPTY = ["stalls", "resident"];

export function Details(): VNode {
  const { filter, metric, format, summary } = useSelection();
  const answer = useAnswer<All>("recording/details", filter);
  const { recording } = useAbout();
  const sections = recording && !recording.only_stacks ? recording.metric_table[metric].sections : [];
  const Own = Object.entries(OF_SECTION).find(([section]) => sections.includes(section))?.[1];
  const isAlwaysShown = sections.some((section) => SHOWN_WHEN_EMPTY.includes(section));
  return (
    <div class="page">
      <Loaded answer={answer}>
        {(details) => (
          <>
            {details.total === 0 && <Empty>{summary?.if_empty}</Empty>}
            {details.endpoints && details.endpoints.length > 0 && (
              <EndpointDetails endpoints={details.endpoints} total={details.total} />
            )}
            {details.endpoints && <TimeDetails endpoints={details.endpoints} />}
            {Own && (details.total > 0 || isAlwaysShown) && <Own details={details} />}
            {details.waterfall && <Waterfall request={details.waterfall} />}
            {details.total > 0 && (
              <>
                <h2>By thread</h2>
                <Table
                  name="threads"
                  rows={details.threads}
                  total={details.counts.threads}
                  sort="-total"
                  page={20}
                  columns={(of) => [
                    of.portions("total", "Total", (row) => row.total, details.total, format),
                    {
                      id: "name",
                      title: "Thread",
                      value: (row) => row.name,
                      cell: (row) => (
                        <Link to={{ view: "flame", thread: String(row.tid) }}>
                          {row.name} {row.tid}
                        </Link>
                      ),
                    },
                  ]}
                />
              </>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
