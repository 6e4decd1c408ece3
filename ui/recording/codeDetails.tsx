// What was thrown, called and compiled.
import type { VNode } from "preact";
import { count, seconds } from "../format";
import { Some } from "../parts/Some";
import { Table, type Column } from "../parts/Table";
import type { Details, Method, ThrowSite } from "./fields";
import { useSelection } from "./selection";
import { MethodLink, siteColumn } from "./sites";

const METHOD: Column<Method> = { id: "name", title: "Method", cell: (row) => <MethodLink name={row.name} /> };

export function ExceptionDetails({ details }: { details: Details<ThrowSite> }): VNode {
  return (
    <>
      <h2>By throw site</h2>
      <Table
        list={details.sites}
        columns={(of) => [
          of.portions("total", "Thrown", details.total, count),
          {
            id: "what",
            title: "Type and messages",
            cell: (row) => (
              <>
                {row.what}
                <Some items={row.messages}>{(each) => <div class="muted">“{each.text}”</div>}</Some>
              </>
            ),
          },
          siteColumn("function", "Thrown in"),
          {
            id: "catchers.0.function",
            title: "Caught in",
            cell: (row) => (
              <Some items={row.catchers}>
                {(each) => <div>{each.function ? <MethodLink name={each.function} /> : "not seen"}</div>}
              </Some>
            ),
          },
        ]}
      />
    </>
  );
}

export function CallDetails({ details }: { details: Details }): VNode {
  return (
    <>
      <h2>Hooked methods</h2>
      <Table
        list={details.methods}
        noun="method"
        columns={(of) => [
          of.numbers("calls", "Calls"),
          of.numbers("total_seconds", "Total", seconds),
          of.numbers("self_seconds", "Self", seconds),
          of.numbers("p50_seconds", "Median", seconds),
          of.numbers("p99_seconds", "99%", seconds),
          of.numbers("longest_seconds", "Longest", seconds),
          METHOD,
        ]}
      />
    </>
  );
}

export function CompilationDetails({ details }: { details: Details }): VNode {
  const { format } = useSelection();
  return (
    <>
      <h2>Compiled methods</h2>
      <Table
        list={details.methods}
        noun="method"
        columns={(of) => [
          of.portions("total", "Compiled for", details.total, format),
          { id: "tier", title: "Tier" },
          { id: "name", title: "Method" },
        ]}
      />
    </>
  );
}
