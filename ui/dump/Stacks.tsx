import type { VNode } from "preact";
import { useAnswer } from "../api";
import { count, counted } from "../format";
import { Check, Chip, Link, Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import { Cards, type Paged } from "../parts/paging";
import { Some } from "../parts/Some";
import { itemsOf, ofTables, pick, useUrl } from "../url";
import { FrameLine, type Frame, type Thread } from "./parts";

interface Stack {
  threads: (Thread & { label: string })[];
  states: string[];
  /** Frames that stand so many times in a row. */
  runs: { repeats: number; frames: Frame[] }[];
  cut: boolean;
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
  const hasVariables = stack.runs.some((run) => run.frames.some((frame) => frame.kind === "managed"));
  return (
    <section class="stack" data-threads={threads.map((each) => each.os_id).join(" ")}>
      <div class="row">
        <span class="badge">{counted(threads.length, "thread")}</span>
        <Some items={threads}>
          {({ label, os_id: id }) =>
            hasVariables ? (
              <Link to={{ view: "frames", tid: String(id) }} title="Its variables">
                {label}{" "}
              </Link>
            ) : (
              <span>{label} </span>
            )
          }
        </Some>
      </div>
      <Some items={states}>{(state) => <p class="warning">{state}</p>}</Some>
      <div class="frames">
        {runs.map((run, index) =>
          run.repeats > 1 ? (
            <div class="repeated">
              <b>{count(run.repeats)} times:</b>
              {run.frames.map((frame) => (
                <FrameLine frame={frame} />
              ))}
            </div>
          ) : (
            !repeatsNameless(index) && run.frames.map((frame) => <FrameLine frame={frame} />)
          ),
        )}
        {stack.cut && (
          <div class="warning">
            <Message text="Older frames are left out. `clrscope dump threads` prints all." />
          </div>
        )}
      </div>
    </section>
  );
}

export function Stacks(): VNode {
  const url = useUrl();
  const answer = useAnswer<{ thread_count: number; stacks: Paged<Stack> }>("dump/stacks", {
    ...pick(url, "threads", "mine"),
    ...ofTables(url),
  });
  const ids = itemsOf(url.threads);
  return (
    <>
      <div class="toolbar">
        <Check name="mine" label="Just my code" />
        {ids.length > 0 && (
          <Chip remove={{ threads: "" }}>{ids.length === 1 ? `Thread ${ids[0]}` : counted(ids.length, "thread")}</Chip>
        )}
      </div>
      <Page>
        <Loaded answer={answer}>
          {({ thread_count: threads, stacks }) =>
            threads > 0 ? (
              <>
                <p id="thread-count">
                  <b data-value={threads}>{counted(threads, "thread")}</b>
                </p>
                <Cards list={stacks} noun="stack">
                  {(stack) => <Card stack={stack} onlyMine={Boolean(url.mine)} />}
                </Cards>
              </>
            ) : (
              <Empty>No thread fits this choice.</Empty>
            )
          }
        </Loaded>
      </Page>
    </>
  );
}
