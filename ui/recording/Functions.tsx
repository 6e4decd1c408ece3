import type { VNode } from "preact";
import { useAnswer } from "../api";
import { Empty, Loaded } from "../parts/notices";
import { Table, type Column } from "../parts/Table";
import { adjust, go, useUrl } from "../url";
import { ChangeText, FunctionName, type Named } from "./names";
import { useSelection, type Change } from "./selection";

interface Row extends Named {
  self: number;
  total: number;
  inlined: number;
  self_change: Change;
  total_change: Change;
}

export function FunctionTable({ brief }: { brief?: boolean }): VNode {
  const url = useUrl();
  const { stacks, format, summary } = useSelection();
  const limit = brief ? 10 : Number(url.rows ?? 100);
  const sort = stacks.base ? "-self_change" : "-self";
  const search = brief ? "" : url.search;
  const answer = useAnswer<{ total: number; count: number; functions: Row[] }>("recording/functions", {
    ...stacks,
    search,
    sort: url.functions_sort ?? sort,
    limit: String(limit),
  });
  const change = (id: "self" | "total"): Column<Row>[] =>
    stacks.base
      ? [
          {
            id: `${id}_change`,
            title: "Change",
            numeric: true,
            value: () => 0,
            cell: (row) => <ChangeText change={row[`${id}_change`]} />,
          },
        ]
      : [];
  return (
    <Loaded answer={answer}>
      {({ total, count, functions }) =>
        count === 0 ? (
          <Empty>{search ? `No function or module has “${search}” in its name.` : summary?.if_empty}</Empty>
        ) : (
          <Table
            name="functions"
            rows={functions}
            total={count}
            sort={sort}
            more={() => (brief ? go({ view: "functions" }) : adjust({ rows: String(limit * 4) }))}
            columns={(of) => [
              of.portions("self", "Self", (row) => row.self, total, format),
              ...change("self"),
              of.portions("total", "Total", (row) => row.total, total, format),
              ...change("total"),
              {
                id: "name",
                title: "Function",
                value: (row) => row.name,
                cell: (row) => <FunctionName named={row} inlined={row.inlined / row.total} />,
              },
              { id: "module", title: "Module", value: (row) => row.module },
            ]}
          />
        )
      }
    </Loaded>
  );
}

export function Functions(): VNode {
  return (
    <div class="page">
      <FunctionTable />
    </div>
  );
}
