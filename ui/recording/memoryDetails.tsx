import type { VNode } from "preact";
import { bytes, counted, seconds } from "../format";
import { Bars } from "../parts/Bars";
import { Link } from "../parts/controls";
import { Table, type Column, type Makers } from "../parts/Table";
import type { Details, Weighed } from "./fields";
import { siteColumn } from "./sites";

const RESIDENT: Record<string, string> = {
  managed_used: "Used by objects, after the last GC",
  managed_free: "Managed: free, or allocated since",
  managed_undivided: "Managed heap",
  code: "JIT code and loader heaps",
  stacks: "Thread stacks",
  malloc_used: "malloc, in use (at most)",
  malloc_free: "malloc, freed but kept",
  files: "Mapped files",
  agent: "clrscope's agent",
  other: "The rest: mmap, the GC's tables, other allocators",
};

function weights<Row extends Weighed>(of: Makers<Row>, whole: number): Column<Row>[] {
  return [
    of.portions("total", "Bytes", (row) => row.total, whole, bytes),
    {
      id: "error",
      title: "Error",
      hint: "Half the 95% interval",
      numeric: true,
      value: (row) => row.error ?? 0,
      cell: (row) => <span class="muted">{row.error === null ? "not known" : `± ${bytes(row.error)}`}</span>,
    },
    of.numbers("objects", "Count", (row) => row.objects),
  ];
}

export function BytesDetails({ details }: { details: Details }): VNode {
  const { sites = [], types, timeline, counts, total } = details;
  const last = details.resident?.filter((each, index, all) => all.findIndex(({ pid }) => pid === each.pid) === index);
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
        name="sites"
        rows={sites}
        total={counts.sites}
        sort="-total"
        page={15}
        columns={(of) => [
          ...weights(of, total),
          { id: "what", title: "What", value: (row) => row.what ?? "" },
          siteColumn("Where", (row) => row),
        ]}
      />
      {types && (
        <>
          <h2>By type</h2>
          <Table
            name="types"
            rows={types}
            total={counts.types}
            sort="-total"
            page={15}
            columns={(of) => [
              ...weights(of, total),
              {
                id: "name",
                title: "Type",
                value: (row) => row.name,
                cell: (row) => <Link to={{ view: "function", name: `[type] ${row.name}` }}>{row.name}</Link>,
              },
            ]}
          />
        </>
      )}
      {last?.map((account) => (
        <>
          <h2>
            Resident memory of pid {account.pid} at {seconds(account.seconds)}: {bytes(account.total)}
            {account.limit !== null && `, under a limit of ${bytes(account.limit)}`}
          </h2>
          <Table
            name="resident"
            rows={Object.entries(account.parts).filter(([, size]) => size > 0)}
            sort="-size"
            columns={(of) => [
              of.portions("size", "Bytes", ([, size]) => size, account.total, bytes),
              { id: "part", title: "Part", value: ([part]) => RESIDENT[part] ?? part },
            ]}
          />
        </>
      ))}
    </>
  );
}

export function CollectionDetails({ details: { pauses, collections = [], counts } }: { details: Details }): VNode {
  return (
    <>
      <h2>Collections</h2>
      {pauses && (
        <p>
          {counted(pauses.count, "pause")}: half are up to {seconds(pauses.p50_seconds)}, 99% up to{" "}
          {seconds(pauses.p99_seconds)}, and the longest is {seconds(pauses.p100_seconds)}.
        </p>
      )}
      <Table
        name="collections"
        rows={collections}
        total={counts.collections}
        sort="-pause"
        columns={(of) => [
          of.numbers("number", "No.", (row) => row.number),
          of.numbers(
            "start",
            "At",
            (row) => row.start_seconds,
            (time) => `${time.toFixed(3)} s`,
          ),
          of.numbers("pause", "Pause", (row) => row.pause_seconds, seconds),
          of.numbers("generation", "Gen", (row) => row.generation),
          of.numbers("before", "Before", (row) => row.before, bytes),
          of.numbers("after", "After", (row) => row.after, bytes),
          of.numbers("pinned", "Pinned", (row) => row.pinned, bytes),
          { id: "kind", title: "Kind and reason", value: (row) => `${row.kind}, ${row.reason}` },
          siteColumn("Set off by", (row) => row.site),
        ]}
      />
    </>
  );
}
