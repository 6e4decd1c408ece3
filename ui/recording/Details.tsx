// The tables that belong to the chosen metric.
import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { Link, Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import { Table } from "../parts/Table";
import { OperationDetails } from "../requests/Operations";
import { ofTables, useUrl } from "../url";
import { CallDetails, CompilationDetails, ExceptionDetails } from "./codeDetails";
import type { Details as Fields } from "./fields";
import { BytesDetails, CollectionDetails } from "./memoryDetails";
import { useSelection } from "./selection";
import { AwaitDetails, BlockedDetails, LockDetails, PoolDetails, StallDetails } from "./waitDetails";

// A metric gets the first of these whose section it has.
const OF_SECTION: Record<string, (props: { details: never }) => VNode> = {
  sizes: BytesDetails,
  collections: CollectionDetails,
  compilations: CompilationDetails,
  waits: LockDetails,
  throws: ExceptionDetails,
  awaits: AwaitDetails,
  operations: OperationDetails,
  stalls: StallDetails,
  calls: CallDetails,
};
const SHOWN_WHEN_EMPTY = ["stalls", "resident"];

export function Details(): VNode {
  const { filter, metric, format, summary } = useSelection();
  const answer = useAnswer<Fields>("recording/details", { ...filter, ...ofTables(useUrl()) });
  const { recording } = useAbout();
  const sections = recording && !recording.only_stacks ? recording.metric_table[metric].sections : [];
  const Own = Object.entries(OF_SECTION).find(([section]) => sections.includes(section))?.[1];
  const isAlwaysShown = sections.some((section) => SHOWN_WHEN_EMPTY.includes(section));
  return (
    <Page>
      <Loaded answer={answer}>
        {(details) => (
          <>
            {details.total === 0 && (
              <Empty>
                <Message text={summary?.if_empty ?? ""} />
              </Empty>
            )}
            {Own && (details.total > 0 || isAlwaysShown) && <Own details={details as never} />}
            <BlockedDetails details={details} />
            <PoolDetails pools={details.thread_pools} />
            {details.total > 0 && (
              <>
                <h2>By thread</h2>
                <Table
                  list={details.threads}
                  noun="thread"
                  columns={(of) => [
                    of.portions("total", "Total", details.total, format),
                    {
                      id: "name",
                      title: "Thread",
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
    </Page>
  );
}
