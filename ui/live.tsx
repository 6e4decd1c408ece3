// What only a running process has: a recording that grows, and a heap and threads that are read on request.
import { createContext, type ComponentChildren, type VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { useAbout } from "./about";
import { call, messageOf } from "./api";
import { countBusy } from "./busy";
import { seconds } from "./format";
import { useHeapSummary } from "./heap/objects";
import { Message } from "./parts/Message";
import { Empty, Failure } from "./parts/notices";
import { adjust, useUrlPart } from "./url";

const SHORTEST_REST_MS = 1500;

interface Status {
  /** Why the process is not being recorded. */
  ended: string | null;
  is_running: boolean;
  has_heap?: boolean;
  dump_times?: object;
}

/** Undefined for a file, and until the first answer. */
export const LiveStatus = createContext<Status | undefined>(undefined);

/** Tells the page that a part has been read anew. */
export const Renew = createContext<(part: string) => void>(() => undefined);

/** Keeps asking, and makes the page follow the recording unless it is held still. */
export function useLiveStatus(): Status | undefined {
  const { is_live: isLive } = useAbout();
  const renew = useContext(Renew);
  const paused = useUrlPart("paused");
  const [status, setStatus] = useState<Status>();
  useEffect(() => {
    let timer = 0;
    let goesOn = isLive;
    let last: Status | undefined;
    // What is read after the recording has ended is all of it.
    let isWhole = false;
    const look = async (): Promise<void> => {
      const start = performance.now();
      if (!document.hidden) {
        const follows = !paused && !isWhole;
        const now = await call<Status>(follows ? "live/refresh" : "live/status");
        const changes = {
          recording: follows,
          heap: last?.has_heap && !now.has_heap,
          dump: JSON.stringify(last?.dump_times ?? {}) !== JSON.stringify(now.dump_times),
        };
        Object.entries(changes).forEach(([part, hasChanged]) => hasChanged && renew(part));
        isWhole = Boolean(last?.ended);
        setStatus((last = now));
      }
      // The process may share its processors with us, so a long recording is read less often.
      timer = setTimeout(begin, Math.max(SHORTEST_REST_MS, 20 * (performance.now() - start)));
    };
    const begin = (): void =>
      void (goesOn && look().catch((error) => setStatus({ ended: messageOf(error), is_running: true })));
    begin();
    return () => {
      goesOn = false;
      clearTimeout(timer);
    };
  }, [paused]);
  return status;
}

export function Following(): VNode | null {
  const status = useContext(LiveStatus);
  const { recording } = useAbout();
  const paused = useUrlPart("paused");
  if (!status) {
    return null;
  }
  const ended = status.is_running ? status.ended : "the process has ended.";
  return (
    <span class="row">
      <span id="live" class={ended ? "ended" : "recording"} role="status">
        {ended ? <Message text={ended} /> : "Recording"}
      </span>
      {paused && recording && (
        <span id="held-still" class="warning">
          The page is held still, and shows the first {seconds(recording.duration_seconds)}.
        </span>
      )}
      {recording && (paused || !ended) && (
        <button id="hold" onClick={() => adjust({ paused: paused ? "" : "1" })}>
          {!paused ? "Hold still" : ended ? "Show the whole recording" : "Follow"}
        </button>
      )}
    </span>
  );
}

function When({ time, pause }: { time: number; pause?: number }): VNode {
  const hasEnded = useContext(LiveStatus)?.is_running === false;
  const age = Math.max(Math.round(Date.now() / 1000 - time), 0);
  return (
    <span class={hasEnded ? "when warning" : "when muted"}>
      Read at {new Date(time * 1000).toLocaleTimeString()}, {age < 120 ? `${age} s` : `${Math.round(age / 60)} min`} ago
      {pause !== undefined && `, in a pause of ${seconds(pause)}`}.{hasEnded && " The process has ended since."}
    </span>
  );
}

function WhenTaken(): VNode | null {
  const time = useHeapSummary().data?.time;
  return time ? <When time={time} /> : null;
}

const SNAPSHOT = {
  route: "live/snapshot",
  action: "Take a snapshot",
  cost:
    "A snapshot pauses the process for about 20 ms for each GB of heap. Where the process cannot be forked, " +
    "it is stopped while its heap is read.",
};
const THREADS = {
  route: "live/dump",
  action: "Read the threads",
  cost: "Reading the threads stops the process for a moment, and twice if it seems to hang.",
};
const OTHER_PART = {
  route: "live/dump",
  action: "Read this",
  cost: "The process is stopped while this is read. That can take seconds if its heap is large.",
};

function Taking({ part, isTaken }: { part: string; isTaken: boolean }): VNode {
  const read = useAbout().dump?.times[part];
  const renew = useContext(Renew);
  const hasEnded = useContext(LiveStatus)?.is_running === false;
  const [values, setValues] = useState(false);
  const [status, setStatus] = useState({ busy: false, error: "" });
  const { route, action, cost } = part === "heap" ? SNAPSHOT : part === "analyze" ? THREADS : OTHER_PART;
  const take = (): void => {
    setStatus({ busy: true, error: "" });
    countBusy(1);
    void call(route, { part, values: values ? "1" : "" })
      .then(() => "", messageOf)
      .then((error) => {
        setStatus({ busy: false, error });
        adjust({ node: "" });
        renew(part === "heap" ? "heap" : "dump");
        setTimeout(countBusy, 0, -1);
      });
  };
  return (
    <>
      <div class="toolbar">
        <button class="take primary" disabled={hasEnded} title={cost} onClick={() => status.busy || take()}>
          {status.busy ? "Reading…" : isTaken ? `${action} again` : action}
        </button>
        {part === "heap" && (
          <label>
            <input type="checkbox" checked={values} onChange={() => setValues(!values)} />
            With the values of strings and fields
          </label>
        )}
        {isTaken && (read ? <When {...read} /> : <WhenTaken />)}
      </div>
      {status.error && <Failure message={status.error} />}
      {!isTaken && <Empty>{hasEnded ? "The process ended before this was read." : cost}</Empty>}
    </>
  );
}

/** Shows its children once that part has been read: "heap", or one of a dump. */
export function Taken({ part, children }: { part: string; children: ComponentChildren }): VNode {
  const { is_live: isLive, heap, dump } = useAbout();
  const isTaken = !isLive || Boolean(part === "heap" ? heap?.taken : dump?.times[part]);
  return (
    <>
      {isLive && <Taking part={part} isTaken={isTaken} />}
      {isTaken && children}
    </>
  );
}
