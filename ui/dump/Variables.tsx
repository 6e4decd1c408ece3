import type { VNode } from "preact";
import { Onward, Select } from "../parts/controls";
import { Empty } from "../parts/notices";
import { Cards, type Paged } from "../parts/paging";
import { useUrl } from "../url";
import { DumpPart, Frames, ObjectAt, type Frame, type Thread } from "./parts";

interface Variable {
  name: string;
  type: string | null;
  known: boolean;
  display: string | null;
  address: string | null;
  members?: Variable[];
  /** A local that the compiler has made up. */
  temporary?: boolean;
}

type WithVariables = Frame & { arguments: Variable[]; locals: Variable[] };

interface Answer extends Thread {
  registers: Record<string, string> | null;
  frames: Paged<WithVariables>;
  states: string[];
  threads: [string, string][];
}

function Line({ variable }: { variable: Variable }): VNode {
  const { name, type, known, display, address, members } = variable;
  const text = (
    <>
      <b>{name}</b> = {!known && <span class="muted">not known</span>}
      <code>{display}</code>{" "}
      {address ? <ObjectAt address={address}>{type}</ObjectAt> : <span class="muted">{type}</span>}
    </>
  );
  return (
    <div class="variable" data-name={name}>
      {text}
      {members && (
        <details>
          <summary class="muted">Members</summary>
          {members.map((member) => (
            <Line variable={member} />
          ))}
        </details>
      )}
    </div>
  );
}

function FrameCard({ frame }: { frame: WithVariables }): VNode {
  // Of the class library, and of what the compiler has made up, only what has a value is of interest.
  const shown = [...frame.arguments, ...frame.locals].filter((each) => each.known || (frame.mine && !each.temporary));
  return (
    <section class="stack">
      <Frames frames={[frame]} />
      {shown.map((variable) => (
        <Line variable={variable} />
      ))}
    </section>
  );
}

export function Variables(): VNode {
  return (
    <DumpPart<Answer> part="frames" parameters={{ tid: useUrl().tid }}>
      {(thread) => (
        <>
          <p class="row">
            <Select name="tid" label="Thread" value={String(thread.os_id)} options={thread.threads} />
            <Onward to={{ view: "stacks", threads: String(thread.os_id) }}>Its whole stack</Onward>
          </p>
          {thread.states.map((state) => (
            <p class="warning">{state}</p>
          ))}
          {thread.registers && (
            <details>
              <summary>The registers at the fault</summary>
              <pre>{Object.entries(thread.registers).map(([name, value]) => `${name.padStart(3)} ${value}\n`)}</pre>
            </details>
          )}
          {thread.frames.count === 0 ? (
            <Empty>This thread runs no managed code.</Empty>
          ) : (
            <Cards list={thread.frames} noun="managed frame">
              {(frame) => <FrameCard frame={frame} />}
            </Cards>
          )}
        </>
      )}
    </DumpPart>
  );
}
