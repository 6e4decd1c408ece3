import type { VNode } from "preact";
import { count, counted, seconds, share } from "../format";
import { Link } from "../parts/controls";
import { Table } from "../parts/Table";
import type { Details, Pool, ThrowSite, WaitSite } from "./fields";
import { timeText } from "./selection";
import { MethodLink, SiteLink, siteColumn } from "./sites";

const SHOWN_IN_A_CELL = 3;

const time = (nanoseconds: number): string => seconds(nanoseconds / 1e9);
const spaced = (key: string): string => key.replaceAll("_", " ");

function some<Item>(items: Item[], show: (item: Item) => VNode): VNode {
  return (
    <>
      {items.slice(0, SHOWN_IN_A_CELL).map(show)}
      {items.length > SHOWN_IN_A_CELL && <div class="muted">and {count(items.length - SHOWN_IN_A_CELL)} more</div>}
    </>
  );
}

export function PoolDetails({ pools = [] }: { pools?: Pool[] }): VNode {
  return (
    <>
      {pools
        .filter((pool) => pool.most_threads > 0)
        .map((pool) => (
          <>
            <h2>The thread pool of pid {pool.pid}</h2>
            <p>
              Up to {counted(pool.most_threads, "thread")}, {count(pool.injected)} of them injected, and up to{" "}
              {counted(pool.most_queued, "work item")} queued.
              {pool.starved_seconds > 0 && <b> It was starved for {seconds(pool.starved_seconds)}.</b>}
            </p>
            {pool.blocked.length > 0 && (
              <Table
                name="blocked"
                rows={pool.blocked}
                sort="-time"
                page={10}
                columns={(of) => [
                  of.numbers("time", "Blocked", (row) => row.seconds, seconds),
                  { id: "kind", title: "On", value: (row) => spaced(row.kind) },
                  siteColumn("Where", (row) => row),
                ]}
              />
            )}
          </>
        ))}
    </>
  );
}

export function LockDetails({ details }: { details: Details<WaitSite> }): VNode {
  return (
    <>
      <h2>Who waits, and for whom</h2>
      <Table
        name="sites"
        rows={details.sites ?? []}
        total={details.counts.sites}
        sort="-total"
        page={15}
        columns={(of) => [
          of.portions("total", "Waited", (row) => row.total, details.total, time),
          { ...of.numbers("count", "Timed", (row) => row.count), hint: "Waits that the runtime announced" },
          of.numbers("longest", "Longest", (row) => row.longest, time),
          { id: "kind", title: "For", value: (row) => spaced(row.kind) },
          siteColumn("Where", (row) => row),
          {
            id: "holders",
            title: "Lock owners, and what they did",
            value: (row) => row.holders[0]?.name ?? "",
            cell: (row) => (
              <>
                {some(row.holders, (each) => (
                  <div>
                    <Link to={{ view: "timeline", thread: String(each.tid) }}>
                      {each.name} {each.tid}
                    </Link>{" "}
                    {time(each.total)}
                  </div>
                ))}
                {some(row.holders_were, (each) => (
                  <div>
                    {share(
                      each.total,
                      row.holders_were.reduce((sum, { total }) => sum + total, 0),
                    )}{" "}
                    {spaced(each.state)} in <SiteLink site={each} />
                  </div>
                ))}
              </>
            ),
          },
        ]}
      />
      <PoolDetails pools={details.thread_pools} />
    </>
  );
}

export function ExceptionDetails({ details }: { details: Details<ThrowSite> }): VNode {
  return (
    <Table
      name="sites"
      rows={details.sites ?? []}
      total={details.counts.sites}
      sort="-total"
      columns={(of) => [
        of.portions("total", "Thrown", (row) => row.total, details.total, count),
        {
          id: "what",
          title: "Type and messages",
          value: (row) => row.what ?? "",
          cell: (row) => (
            <>
              {row.what}
              {some(row.messages, (each) => (
                <div class="muted">“{each.text}”</div>
              ))}
            </>
          ),
        },
        siteColumn("Thrown in", (row) => row),
        {
          id: "catchers",
          title: "Caught in",
          value: (row) => row.catchers[0]?.function ?? "",
          cell: (row) =>
            some(row.catchers, (each) => <div>{each.function ? <MethodLink name={each.function} /> : "not seen"}</div>),
        },
      ]}
    />
  );
}

export function StallDetails({ details: { watched = [], stalls = [], counts } }: { details: Details }): VNode {
  return (
    <>
      <h2>Watched threads</h2>
      <Table
        name="watched"
        rows={watched}
        columns={(of) => [
          of.numbers(
            "responsive",
            "Responsive",
            (row) => row.responsiveness,
            (part) => share(part, 1),
          ),
          of.numbers("stalls", "Stalls", (row) => row.stalls),
          of.numbers("longest", "Longest", (row) => row.longest_seconds, seconds),
          { id: "name", title: "Thread", value: (row) => `${row.name} ${row.tid}` },
        ]}
      />
      <h2>Stalls</h2>
      <Table
        name="stalls"
        rows={stalls}
        total={counts.stalls}
        sort="-duration"
        columns={(of) => [
          of.numbers(
            "start",
            "At",
            (row) => row.start_seconds,
            (start) => `${start.toFixed(3)} s`,
          ),
          of.numbers("duration", "For", (row) => row.duration_seconds, seconds),
          { id: "cause", title: "Cause", value: (row) => row.cause ?? "not sampled" },
          { id: "name", title: "Thread", value: (row) => `${row.name} ${row.tid}` },
          siteColumn("Mostly in", (row) => row.site),
          {
            id: "number",
            title: "Stacks",
            value: (row) => row.number,
            cell: (row) => (
              <Link
                to={{
                  view: "flame",
                  thread: String(row.tid),
                  from: timeText(row.start_seconds, 1e-9),
                  to: timeText(row.start_seconds + row.duration_seconds + 1e-9, 1e-9),
                }}
              >
                Stall {row.number} →
              </Link>
            ),
          },
        ]}
      />
    </>
  );
}

export function CallDetails({ details: { methods = [], counts } }: { details: Details }): VNode {
  const known = (value: number): string => (value < 0 ? "" : seconds(value));
  return (
    <Table
      name="methods"
      rows={methods}
      total={counts.methods}
      sort="-total"
      columns={(of) => [
        of.numbers("calls", "Calls", (row) => row.calls),
        of.numbers("total", "Total", (row) => row.total_seconds, seconds),
        of.numbers("self", "Self", (row) => row.self_seconds, seconds),
        of.numbers("p50", "Median", (row) => row.p50_seconds ?? -1, known),
        of.numbers("p99", "99%", (row) => row.p99_seconds ?? -1, known),
        of.numbers("longest", "Longest", (row) => row.longest_seconds, seconds),
        { id: "name", title: "Method", value: (row) => row.name, cell: (row) => <MethodLink name={row.name} /> },
      ]}
    />
  );
}
