import type { VNode } from "preact";
import { useAnswer } from "../api";
import { share, shortMethod } from "../format";
import { Onward, Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table, type Column } from "../parts/Table";
import { ofTables, useUrl } from "../url";
import type { Site } from "./fields";
import { ChangeText, FunctionName, type Named } from "./names";
import { useSelection, type Change } from "./selection";
import { siteColumn } from "./sites";

export interface FunctionRow extends Named {
  self: number;
  total: number;
  inlined: number;
  self_change: Change;
  total_change: Change;
}

export const nameColumn: Column<FunctionRow> = {
  id: "name",
  title: "Function",
  cell: (row) => <FunctionName named={row} inlined={row.inlined / row.total} />,
};

/** Its bar is a share of the whole, so that a small function's large change looks small. */
export function changeColumn(of: "self" | "total", whole: number): Column<FunctionRow> {
  return {
    id: `${of}_change.0`,
    title: `Change of ${of}`,
    numeric: true,
    cell: ({ [`${of}_change` as const]: change }) => (
      <span class="change" style={{ "--share": share(Math.abs(change[0]), whole) }}>
        <ChangeText change={change} />
      </span>
    ),
  };
}

export function FunctionTable({ brief }: { brief?: boolean }): VNode {
  const url = useUrl();
  const { stacks, filter, format, summary } = useSelection();
  const answer = useAnswer<{ total: number; functions: Paged<FunctionRow> }>("recording/functions", {
    ...(brief ? { ...filter, brief: "1" } : { ...stacks, search: url.search }),
    ...ofTables(url, "functions"),
  });
  const compares = !brief && Boolean(stacks.base);
  return (
    <Loaded answer={answer}>
      {({ total, functions }) =>
        functions.count === 0 ? (
          <Empty>
            <Message text={summary?.total ? "The transforms leave no samples." : (summary?.if_empty ?? "")} />
          </Empty>
        ) : (
          <Table
            list={functions}
            noun="function"
            columns={(of) => [
              of.portions("self", "Self", total, format),
              compares && changeColumn("self", total),
              of.portions("total", "Total", total, format),
              compares && changeColumn("total", total),
              nameColumn,
              { id: "module", title: "Module" },
            ]}
          />
        )
      }
    </Loaded>
  );
}

interface OwnFunction {
  total: number;
  site: Site;
  line_total: number;
  mostly_in: string | null;
}

/** As `report --mine` ranks it. */
export function OwnCode(): VNode | null {
  const { filter, format, summary } = useSelection();
  const answer = useAnswer<Paged<OwnFunction>>("recording/mine", { ...filter, ...ofTables(useUrl(), "mine") });
  return answer.data?.count === 0 ? null : (
    <>
      <h2>
        Your code, with the library code that it calls{" "}
        <Onward to={{ view: "flame", mine: "1" }}>Flame graph of just my code</Onward>
      </h2>
      <Loaded answer={answer}>
        {(list) => (
          <Table
            list={list}
            noun="function"
            columns={(of) => [
              of.portions("total", "Self, with libraries", summary?.total ?? 0, format),
              siteColumn("site.function", "Function, and its costliest line"),
              of.numbers("line_total", "That line", format),
              {
                id: "mostly_in",
                title: "Mostly in",
                cell: ({ mostly_in: name }) => name && <span title={name}>{shortMethod(name)}</span>,
              },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

export function Functions(): VNode {
  return (
    <Page>
      <FunctionTable />
    </Page>
  );
}
