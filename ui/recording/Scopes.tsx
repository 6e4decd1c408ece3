// The sums by test, by region and by label.
import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { amount, seconds } from "../format";
import { Link } from "../parts/controls";
import { Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { ofTables, useUrl, type State } from "../url";
import { patternOf, useSelection } from "./selection";

interface Row {
  name: string;
  total: number;
  metrics: Record<string, number>;
  /** Of a region: from the outermost one on. */
  path?: string[];
  /** Of a label. */
  value?: string;
  /** These two are of a test. */
  runs?: number;
  seconds?: number | null;
}

const KINDS = [
  { table: "tests", noun: "test", title: "Tests" },
  { table: "regions", noun: "region", title: "Regions" },
  { table: "labels", noun: "label", title: "Labels" },
] as const;

type Tables = Record<(typeof KINDS)[number]["table"], Paged<Row>>;

function ScopeTable({ list, noun }: { list: Paged<Row>; noun: string }): VNode {
  const { metric, format, summary } = useSelection();
  const metrics = useAbout().recording?.metric_table ?? {};
  const nameOf = ({ name, value }: Row): string => (value === undefined ? name : `${name}=${value}`);
  const only = (row: Row): State => ({ [noun]: patternOf(nameOf(row)) });
  const others = ["cpu", "alloc"].filter((each) => each !== metric && Object.hasOwn(metrics, each));
  return (
    <Table
      list={list}
      noun={noun}
      columns={(of) => [
        of.portions("total", metrics[metric].title, summary?.total ?? 0, format),
        ...others.map((each) =>
          of.numbers(`metrics.${each}`, metrics[each].title, (value) => amount(metrics[each].unit, value)),
        ),
        noun === "test" && of.numbers("seconds", "Duration", seconds),
        noun === "test" && of.numbers("runs", "Runs"),
        {
          id: "name",
          title: "Name",
          cell: (row) => (
            <span class="name">
              <Link to={only(row)}>{row.path?.join(" > ") ?? nameOf(row)}</Link>
            </span>
          ),
        },
      ]}
    />
  );
}

export function Scopes(): VNode | null {
  const { filter, metric } = useSelection();
  const hasScopes = useAbout().recording?.metric_table[metric]?.has_scopes;
  const answer = useAnswer<Tables>(hasScopes ? "recording/scopes" : null, {
    ...filter,
    ...ofTables(useUrl(), ...KINDS.map(({ table }) => table)),
  });
  return hasScopes ? (
    <Loaded answer={answer}>
      {(tables) => (
        <>
          {KINDS.filter(({ table }) => tables[table].count > 0).map(({ table, noun, title }) => (
            <>
              <h2>{title}</h2>
              <ScopeTable list={tables[table]} noun={noun} />
            </>
          ))}
        </>
      )}
    </Loaded>
  ) : null;
}
