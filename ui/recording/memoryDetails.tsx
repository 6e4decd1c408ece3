import type { VNode } from "preact";
import { bytes, counted, moment, seconds } from "../format";
import { Bars } from "../parts/Bars";
import { ResidentTable } from "../parts/ResidentTable";
import { Table, type Column, type Makers } from "../parts/Table";
import type { Details, Weighed } from "./fields";
import { MethodLink, siteColumn } from "./sites";

function weights<Row extends Weighed>(of: Makers<Row>, whole: number): Column<Row>[] {
  return [
    of.portions("total", "Bytes", whole, bytes),
    {
      id: "error",
      title: "Error",
      hint: "Half the 95% interval",
      numeric: true,
      cell: (row) => <span class="muted">{row.error === null ? "not known" : `± ${bytes(row.error)}`}</span>,
    },
    of.numbers("objects", "Count"),
  ];
}

export function BytesDetails({ details: { sites, types, timeline, resident, total } }: { details: Details }): VNode {
  return (
    <>
      {timeline && (
        <>
          <h2>Over time</h2>
          <Bars
            label="Bytes over time"
            colour="heap"
            format={bytes}
            bars={timeline.seconds.map((time, index) => [seconds(time), timeline.total[index]])}
          />
        </>
      )}
      <h2>By line</h2>
      <Table
        list={sites}
        columns={(of) => [...weights(of, total), { id: "what", title: "What" }, siteColumn("function", "Where")]}
      />
      {types && (
        <>
          <h2>By type</h2>
          <Table
            list={types}
            noun="type"
            columns={(of) => [
              ...weights(of, total),
              { id: "name", title: "Type", cell: ({ name }) => <MethodLink name={`[type] ${name}`} text={name} /> },
            ]}
          />
        </>
      )}
      {resident?.map((account) => (
        <>
          <h2>
            Resident memory of pid {account.pid} at {seconds(account.seconds)}: {bytes(account.total)}
            {account.limit !== null && `, under a limit of ${bytes(account.limit)}`}
          </h2>
          <ResidentTable parts={account.parts} total={account.total} />
        </>
      ))}
    </>
  );
}

export function CollectionDetails({ details: { pauses, collections } }: { details: Details }): VNode {
  return (
    <>
      <h2>GCs</h2>
      {pauses && (
        <p>
          {counted(pauses.count, "pause")}: half are up to {seconds(pauses.p50_seconds)}, 99% up to{" "}
          {seconds(pauses.p99_seconds)}, and the longest is {seconds(pauses.p100_seconds)}.
        </p>
      )}
      <Table
        list={collections}
        noun="GC"
        columns={(of) => [
          of.numbers("number", "No."),
          of.numbers("start_seconds", "At", moment),
          of.numbers("pause_seconds", "Pause", seconds),
          of.numbers("generation", "Gen"),
          of.numbers("before", "Before", bytes),
          of.numbers("after", "After", bytes),
          of.numbers("pinned", "Pinned", bytes),
          { id: "kind", title: "Kind" },
          { id: "reason", title: "Reason" },
          siteColumn("site.function", "Triggered by"),
        ]}
      />
    </>
  );
}
