// What only a running process has: a recording that grows, and a heap and threads that are read on request.
import { createContext, type ComponentChildren, type VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { useAbout } from "./about";
import { call, messageOf } from "./api";
import { sentence } from "./format";
import { Empty, Failure } from "./parts/notices";
import { adjust, useUrl } from "./url";

const SHORTEST_REST_MS = 1500;

/** Tells the page that a part has been read anew. */
export const Renew = createContext<(part: string) => void>(() => undefined);

export function Following({ ended }: { ended: string | null }): VNode {
  const renew = useContext(Renew);
  const { paused } = useUrl();
  const [error, setError] = useState("");
  useEffect(() => {
    let timer = 0;
    let goesOn = true;
    const refresh = async (): Promise<void> => {
      const start = performance.now();
      if (!document.hidden) {
        await call("live/refresh");
        renew("recording");
      }
      // The process may share its processors with us, so a long recording is read less often.
      const rest = Math.max(SHORTEST_REST_MS, 20 * (performance.now() - start));
      timer = goesOn && !ended ? setTimeout(begin, rest) : 0;
    };
    const begin = (): void => void refresh().catch((failure) => setError(messageOf(failure)));
    if (!paused) {
      begin();
    }
    return () => {
      goesOn = false;
      clearTimeout(timer);
    };
  }, [paused, ended]);
  if (error || ended) {
    return (
      <span id="live" class="ended" role="status">
        {sentence(error || (ended ?? ""))}
      </span>
    );
  }
  return (
    <span id="live" class="row">
      <span class={paused ? "muted" : "recording"}>{paused ? "Recording, with the page held still" : "Live"}</span>
      <button onClick={() => adjust({ paused: paused ? "" : "1" })}>{paused ? "Follow" : "Hold still"}</button>
    </span>
  );
}

const PARTS = {
  heap: {
    route: "live/snapshot",
    action: "Take a snapshot",
    cost:
      "A snapshot pauses the process for about 20 ms for each GB of heap. Where the process cannot be forked, " +
      "it is stopped while its heap is read.",
  },
  dump: {
    route: "live/threads",
    action: "Read the threads",
    cost: "Reading the threads stops the process for a moment, and twice if it seems to hang.",
  },
};

/** Shows its children once there is a heap or a dump. */
export function Taken({ part, children }: { part: "heap" | "dump"; children: ComponentChildren }): VNode {
  const about = useAbout();
  const renew = useContext(Renew);
  const [values, setValues] = useState(false);
  const [status, setStatus] = useState({ busy: false, error: "" });
  const { route, action, cost } = PARTS[part];
  const take = (): void => {
    setStatus({ busy: true, error: "" });
    void call(route, { values: values ? "1" : "" })
      .then(() => "", messageOf)
      .then((error) => {
        setStatus({ busy: false, error });
        adjust({ node: "" });
        renew(part);
      });
  };
  return (
    <>
      {about.live && (
        <div class="toolbar">
          <button id="take" class="primary" disabled={status.busy} title={cost} onClick={take}>
            {status.busy ? "Reading…" : about[part]?.taken ? `${action} again` : action}
          </button>
          {part === "heap" && (
            <label>
              <input type="checkbox" checked={values} onChange={() => setValues(!values)} />
              With the values of strings and fields
            </label>
          )}
        </div>
      )}
      {status.error && <Failure message={status.error} />}
      {about[part]?.taken ? children : <Empty>{cost}</Empty>}
    </>
  );
}
