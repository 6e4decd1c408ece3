// The work that no thread's stack shows.
import type { ComponentChildren, VNode } from "preact";
import { counted, seconds } from "../format";
import { Empty } from "../parts/notices";
import { Cards, type Paged } from "../parts/paging";
import { Some } from "../parts/Some";
import { Table } from "../parts/Table";
import { DumpPart, Frames, ObjectAt, ThreadName, type Frame, type Thread } from "./parts";

interface AsyncStack {
  count: number;
  tasks: string[];
  reachable: boolean;
  ready: boolean;
  awaited: string | null;
  frames: Frame[];
  blocked_threads: Thread[];
}

function AsyncCard({ stack }: { stack: AsyncStack }): VNode {
  return (
    <section class="stack" data-count={stack.count}>
      <div class="row">
        <span class="badge">{counted(stack.count, "task")}</span>
        <Some items={stack.tasks}>{(address) => <ObjectAt address={address} />}</Some>
        {!stack.reachable && <span class="warning">No root references these, so they will never continue.</span>}
      </div>
      {stack.ready ? (
        <p class="warning">ready to continue, and waiting for a thread</p>
      ) : (
        stack.awaited && <p class="warning">waiting for: {stack.awaited}</p>
      )}
      <Frames frames={stack.frames} />
      <Some items={stack.blocked_threads}>
        {(thread) => (
          <p>
            It blocks <ThreadName thread={thread} />.
          </p>
        )}
      </Some>
    </section>
  );
}

export function Awaits(): VNode {
  return (
    <DumpPart<{ stacks: Paged<AsyncStack> }> part="async">
      {({ stacks }) =>
        stacks.count === 0 ? (
          <Empty>No await is pending.</Empty>
        ) : (
          <Cards list={stacks} noun="stack">
            {(stack) => <AsyncCard stack={stack} />}
          </Cards>
        )
      }
    </DumpPart>
  );
}

interface Request {
  method: string;
  path: string;
  age_seconds: number | null;
  thread: Thread | null;
  waits_for: string | null;
  frames: Frame[];
}

function Where({ frames }: { frames: Frame[] }): ComponentChildren {
  const own = frames.find((frame) => frame.mine && frame.line) ?? frames.find((frame) => frame.mine) ?? frames[0];
  return (
    own && (
      <details>
        <summary>
          {own.name}
          {own.line && `, line ${own.line}`}
        </summary>
        <Frames frames={frames} />
      </details>
    )
  );
}

export function RequestsInFlight(): VNode {
  return (
    <DumpPart<{ requests: Paged<Request> }> part="requests">
      {({ requests }) =>
        requests.count === 0 ? (
          <Empty>No request is in flight in Kestrel.</Empty>
        ) : (
          <Table
            list={requests}
            noun="request"
            columns={(of) => [
              of.numbers("age_seconds", "Age", seconds),
              { id: "path", title: "Request", cell: (row) => `${row.method} ${row.path}` },
              { id: "waits_for", title: "Waiting for" },
              { id: "thread.os_id", title: "On", cell: ({ thread }) => thread && <ThreadName thread={thread} /> },
              { id: "frames.0.name", title: "Stack", cell: (row) => <Where frames={row.frames} /> },
            ]}
          />
        )
      }
    </DumpPart>
  );
}

type Thing = { address: string; type: string; text: string | null } | null;

interface WithLocals {
  locals: { name: string | null; key: Thing; value: Thing }[];
}

function Locals({ locals }: WithLocals): VNode {
  return (
    <>
      {locals.map(({ name, key, value }) => (
        <div>
          {name ?? key?.type} = {value ? <ObjectAt address={value.address}>{value.type}</ObjectAt> : "null"}{" "}
          <code>{value?.text}</code>
        </div>
      ))}
    </>
  );
}

interface AllLocals {
  threads: Paged<Thread & WithLocals>;
  tasks: Paged<{ address: string; name: string } & WithLocals>;
}

export function AsyncLocals(): VNode {
  const values = { id: "locals.0.name", title: "Values", cell: (row: WithLocals) => <Locals {...row} /> } as const;
  return (
    <DumpPart<AllLocals> part="async-locals">
      {({ threads, tasks }) => (
        <>
          {threads.count + tasks.count === 0 && <Empty>No thread or pending task has an AsyncLocal value.</Empty>}
          {threads.count > 0 && (
            <Table
              list={threads}
              noun="thread"
              columns={() => [{ id: "os_id", title: "Thread", cell: (row) => <ThreadName thread={row} /> }, values]}
            />
          )}
          {tasks.count > 0 && (
            <Table
              list={tasks}
              noun="task"
              columns={() => [
                { id: "name", title: "Task", cell: (row) => <ObjectAt address={row.address}>{row.name}</ObjectAt> },
                values,
              ]}
            />
          )}
        </>
      )}
    </DumpPart>
  );
}
