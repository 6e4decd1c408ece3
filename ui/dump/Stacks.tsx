import type { VNode } from "preact";
import { useAnswer } from "../api";
import { count, counted, fileName } from "../format";
import { Check, Link, Search } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { useUrl } from "../url";

interface Frame {
  name: string;
  kind: string;
  module: string | null;
  file: string | null;
  line: number | null;
  mine: boolean;
}

interface Stack {
  threads: { os_id: number; name: string | null }[];
  states: string[];
  /** Frames that stand so many times in a row. */
  runs: { repeats: number; frames: Frame[] }[];
  cut: boolean;
}

const MOST_NAMED = 12;

function Line({ frame }: { frame: Frame }): VNode {
  return (
    <div class={frame.mine ? "mine" : frame.kind === "managed" ? "" : "muted"}>
      {frame.name}
      <span class="muted">
        {" "}
        {frame.file ? `${fileName(frame.file)}:${frame.line}` : !frame.name.endsWith("!?") && frame.module}
      </span>
    </div>
  );
}

function Card({ stack, onlyMine }: { stack: Stack; onlyMine: boolean }): VNode {
  const { threads, states } = stack;
  const runs = stack.runs
    .map((run) => ({
      ...run,
      frames: run.frames.filter((frame) => !onlyMine || frame.mine || frame.kind === "marker"),
    }))
    .filter((run) => run.frames.length > 0);
  const repeatsNameless = (index: number): boolean =>
    runs[index].frames[0].name.endsWith("!?") && runs[index].frames[0].name === runs[index - 1]?.frames.at(-1)?.name;
  return (
    <section class="stack" data-threads={threads.map((each) => each.os_id).join(" ")}>
      <h2>
        <span class="badge">{counted(threads.length, "thread")}</span>
        {threads
          .slice(0, MOST_NAMED)
          .map((each) => `${each.name ?? "thread"} ${each.os_id}`)
          .join(", ")}
        {threads.length > MOST_NAMED && " …"}
      </h2>
      {states.slice(0, MOST_NAMED).map((state) => (
        <p class="warning">{state}</p>
      ))}
      <div class="frames">
        {runs.map((run, index) =>
          run.repeats > 1 ? (
            <div class="repeated">
              <b>{count(run.repeats)} times:</b>
              {run.frames.map((frame) => (
                <Line frame={frame} />
              ))}
            </div>
          ) : (
            !repeatsNameless(index) && run.frames.map((frame) => <Line frame={frame} />)
          ),
        )}
        {stack.cut && (
          <div class="warning">
            Older frames are left out. <code>dump threads</code> prints all.
          </div>
        )}
      </div>
    </section>
  );
}

export function Stacks(): VNode {
  const { threads, mine, text = "" } = useUrl();
  const answer = useAnswer<{ stacks: Stack[] }>("dump/stacks");
  const ids = threads?.split(".").map(Number);
  const isWanted = (stack: Stack): boolean => {
    const frames = stack.runs.flatMap((run) => run.frames);
    const names = [...frames.map((frame) => frame.name), ...stack.threads.map((each) => `${each.name} ${each.os_id}`)];
    return (
      (!ids || stack.threads.some((each) => ids.includes(each.os_id))) &&
      (!mine || frames.some((frame) => frame.mine)) &&
      names.some((name) => name.toLowerCase().includes(text.toLowerCase()))
    );
  };
  return (
    <>
      <div class="toolbar">
        <Search name="text" hint="Search frames and threads  /" />
        <Check name="mine" label="Just my code" />
        {ids && <Link to={{ threads: "" }}>Show all threads</Link>}
        <span class="muted">Threads with the same stack stand together. The newest frame is first.</span>
      </div>
      <div class="page">
        <Loaded answer={answer}>
          {({ stacks }) =>
            stacks.some(isWanted) ? (
              stacks.filter(isWanted).map((stack) => <Card stack={stack} onlyMine={Boolean(mine)} />)
            ) : (
              <Empty>No thread fits this choice.</Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
