import type { VNode } from "preact";
import { useAnswer } from "../api";
import { count, mean, time } from "../format";
import { Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import type { Site } from "../recording/fields";
import { useSelection } from "../recording/selection";
import { siteColumn } from "../recording/sites";
import { ofTables, useUrl } from "../url";

export interface Operation extends Site {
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

interface Fields {
  total: number;
  operations: Paged<Operation>;
}

const LONGEST_AT_FIRST = 70;

// A table has these only if one of its rows has a value.
const OPTIONAL: [keyof Operation, string, (value: number) => string][] = [
  ["per_request", "Per request", (value) => mean("count", value)],
  ["failed", "Failed", count],
  ["connections", "New connections", count],
  ["connection_wait", "Wait for one", time],
  ["dns", "DNS", time],
  ["connect", "Connect", time],
  ["tls", "TLS", time],
];

export function OperationText({ text }: { text: string }): VNode {
  return text.length <= LONGEST_AT_FIRST ? (
    <code>{text}</code>
  ) : (
    <details class="operation">
      <summary>
        <code>{text}</code>
      </summary>
    </details>
  );
}

export function OperationTable({ list, whole }: { list: Paged<Operation>; whole?: number }): VNode {
  return (
    <>
      <h2>Outgoing operations</h2>
      <Table
        list={list}
        noun="operation"
        columns={(of) => [
          whole ? of.portions("total", "Total", whole, time) : of.numbers("total", "Total", time),
          of.numbers("count", "Count"),
          of.numbers("median", "Median", time),
          ...OPTIONAL.filter(([field]) => list.rows.some((row) => row[field])).map(([field, title, show]) =>
            of.numbers(field, title, (value) => (value > 0 ? show(value) : "")),
          ),
          { id: "kind", title: "Kind" },
          { id: "text", title: "Operation", cell: (row) => <OperationText text={row.text} /> },
          siteColumn("function", "Made in", { metric: "io" }),
        ]}
      />
    </>
  );
}

export function OperationDetails({ details }: { details: Fields }): VNode {
  return <OperationTable list={details.operations} whole={details.total} />;
}

export function Operations(): VNode {
  const { filter, summary } = useSelection();
  const answer = useAnswer<Fields>("recording/details", { ...filter, ...ofTables(useUrl()) });
  return (
    <Page>
      <Loaded answer={answer}>
        {(details) =>
          details.operations.count > 0 ? (
            <OperationDetails details={details} />
          ) : (
            <Empty>
              <Message text={summary?.if_empty ?? ""} />
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
