// What threads and async methods waited for.
import type { VNode } from "preact";
import { useAbout } from "../about";
import { count, counted, moment, seconds, share, time } from "../format";
import { Link, Onward } from "../parts/controls";
import { Some } from "../parts/Some";
import { Table, type Column } from "../parts/Table";
import { cleared, OF_REQUESTS } from "../url";
import type { Awaited, Details, Pool, Site, Thread, WaitSite } from "./fields";
import { timeText, useSelection } from "./selection";
import { SiteLink, siteColumn } from "./sites";

const THREAD: Column<Thread> = { id: "name", title: "Thread", cell: (row) => `${row.name} ${row.tid}` };

function useBlockerName(): (key: string) => string {
  const names = useAbout().recording?.blocker_names ?? {};
  return (key) => names[key] ?? key.replaceAll("_", " ");
}

export function BlockedDetails({ details: { blocked_sites: sites, total } }: { details: Details }): VNode | null {
  const nameOf = useBlockerName();
  return !sites?.count ? null : (
    <>
      <h2>What the threads waited for</h2>
      <Table
        list={sites}
        columns={(of) => [
          of.portions("total", "Blocked", total, time),
          { id: "kind", title: "Waiting for", cell: (row) => nameOf(row.kind) },
          { id: "what", title: "In" },
          siteColumn("function", "Where"),
        ]}
      />
    </>
  );
}

export function PoolDetails({ pools }: { pools: Pool[] }): VNode {
  const nameOf = useBlockerName();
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
            {pool.blocked.count > 0 && (
              <Table
                list={pool.blocked}
                columns={(of) => [
                  of.numbers("seconds", "Blocked", seconds),
                  { id: "kind", title: "Waiting for", cell: (row) => nameOf(row.kind) },
                  siteColumn("function", "Where"),
                ]}
              />
            )}
          </>
        ))}
    </>
  );
}

function Owners({ site }: { site: WaitSite }): VNode {
  const nameOf = useBlockerName();
  const recorded = useAbout().recording?.metrics;
  const whole = site.holders_were.reduce((sum, { total }) => sum + total, 0);
  // An owner does not wait for the lock, and is not among the selected threads or requests.
  const metric = ["wall", "cpu"].find((each) => recorded?.includes(each));
  const ofOwners = { ...cleared(["thread", ...OF_REQUESTS]), metric };
  return (
    <>
      <Some items={site.holders}>
        {(each) => (
          <div>
            <Link to={{ view: "timeline", thread: String(each.tid) }}>
              {each.name} {each.tid}
            </Link>{" "}
            {time(each.total)}
          </div>
        )}
      </Some>
      <Some items={site.holders_were}>
        {(each) => (
          <div class="owner">
            {share(each.total, whole)} {each.state === "running" ? "running" : `blocked (${nameOf(each.state)})`} in{" "}
            <SiteLink site={each} also={ofOwners} />
          </div>
        )}
      </Some>
    </>
  );
}

export function LockDetails({ details }: { details: Details<WaitSite> }): VNode {
  const nameOf = useBlockerName();
  return (
    <>
      <h2>Who waits, and for whom</h2>
      <Table
        list={details.sites}
        columns={(of) => [
          of.portions("total", "Waited", details.total, time),
          {
            ...of.numbers("count", "Timed", (many) => (many ? count(many) : "sampled")),
            hint: "Waits that the runtime announced",
          },
          of.numbers("longest", "Longest", (longest) => (longest ? time(longest) : "")),
          { id: "kind", title: "Waiting for", cell: (row) => nameOf(row.kind) },
          siteColumn("function", "Where"),
          { id: "holders.0.name", title: "Lock owners, and what they did", cell: (row) => <Owners site={row} /> },
        ]}
      />
    </>
  );
}

export function StallDetails({ details: { watched, stalls } }: { details: Details }): VNode {
  return (
    <>
      <h2>Watched threads</h2>
      <Table
        list={watched}
        noun="thread"
        columns={(of) => [
          of.numbers("responsiveness", "Responsive", (part) => share(part, 1)),
          of.numbers("stalls", "Stalls"),
          of.numbers("longest_seconds", "Longest", seconds),
          THREAD,
        ]}
      />
      <h2>Stalls</h2>
      <Table
        list={stalls}
        noun="stall"
        columns={(of) => [
          of.numbers("number", "No."),
          of.numbers("start_seconds", "At", moment),
          of.numbers("duration_seconds", "For", seconds),
          { id: "cause", title: "Cause", cell: (row) => row.cause ?? "not sampled" },
          THREAD,
          siteColumn("site.function", "Mostly in"),
          {
            id: "tid",
            title: "Call stacks",
            isUnsorted: true,
            cell: ({ number, tid, start_seconds: start, duration_seconds: length }) => (
              <Onward
                to={{
                  view: "flame",
                  thread: String(tid),
                  from: timeText(start, 1e-9),
                  to: timeText(start + length + 1e-9, 1e-9),
                }}
              >
                Stall {number}
              </Onward>
            ),
          },
        ]}
      />
    </>
  );
}

export function AwaitDetails({ details }: { details: Details<Site & Awaited> }): VNode {
  const { format } = useSelection();
  return (
    <>
      <h2>What was awaited</h2>
      <Table
        list={details.awaited}
        columns={(of) => [
          of.portions("total", "Awaited", details.total, format),
          of.numbers("idle", "Of that idle", format),
          of.numbers("count", "Awaits"),
          { id: "kind", title: "Waiting for" },
        ]}
      />
      <h2>Where it was awaited</h2>
      <Table
        list={details.sites}
        columns={(of) => [
          of.portions("total", "Awaited", details.total, format),
          of.numbers("idle", "Of that idle", format),
          of.numbers("count", "Awaits"),
          { id: "what", title: "Waiting for" },
          siteColumn("function", "Awaited in"),
        ]}
      />
    </>
  );
}
