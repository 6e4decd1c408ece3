import type { VNode } from "preact";
import { count, counted, seconds } from "../format";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { DumpPart } from "./parts";

interface Pool {
  /** Null if it has not been used, and so are the next four. */
  threads: number | null;
  working: number;
  goal: number;
  minimum: number;
  maximum: number;
  queued: number;
  work: Paged<{ name: string; count: number }>;
  timers: Paged<{ callback: string; state: string | null; count: number; due: number; period: number | null }>;
}

export function ThreadPool(): VNode {
  return (
    <DumpPart<Pool> part="threadpool">
      {(pool) => (
        <>
          <p id="pool">
            {pool.threads === null ? (
              "The thread pool has not been used."
            ) : (
              <>
                <b data-value={pool.threads}>{counted(pool.threads, "thread")}</b>, {count(pool.working)} at work. The
                thread pool's target is {count(pool.goal)}, between {count(pool.minimum)} and {count(pool.maximum)}.
              </>
            )}
          </p>
          <h2>Queued work</h2>
          {pool.queued === 0 ? (
            <p class="muted">No work is queued.</p>
          ) : (
            <Table
              list={pool.work}
              noun="kind"
              columns={(of) => [of.portions("count", "Queued", pool.queued, count), { id: "name", title: "Work" }]}
            />
          )}
          <h2>Timers</h2>
          {pool.timers.count === 0 ? (
            <p class="muted">No timer is set.</p>
          ) : (
            <Table
              list={pool.timers}
              noun="callback"
              columns={(of) => [
                of.numbers("count", "Timers"),
                of.numbers("due", "Next due in", seconds),
                of.numbers("period", "Period", seconds),
                { id: "callback", title: "Callback" },
                { id: "state", title: "State" },
              ]}
            />
          )}
        </>
      )}
    </DumpPart>
  );
}
