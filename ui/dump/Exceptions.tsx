import type { VNode } from "preact";
import { count, counted } from "../format";
import { Empty } from "../parts/notices";
import { Cards, type Paged } from "../parts/paging";
import { DumpPart, Frames, ObjectAt, ThreadName, type Frame, type Thread } from "./parts";

interface Exception {
  address: string;
  type: string;
  message: string;
  null: { expressions: string[]; certain: boolean } | null;
  frames: Frame[];
  earlier_trace: string | null;
  inner: Exception[];
  inner_count: number;
}

interface Group extends Exception {
  count: number;
  reachable: number;
  message_count: number;
  messages: { message: string; count: number }[];
}

interface Answer {
  threads: Paged<Thread & { throwing: boolean; exceptions: Exception[] }>;
  exceptions: Paged<Group>;
}

function One({ exception }: { exception: Exception }): VNode {
  const { address, type, message, inner } = exception;
  return (
    <div class="exception">
      <p class="name">
        <ObjectAt address={address}>{type}</ObjectAt>: {message}
      </p>
      {exception.null && (
        <p class="warning">
          {exception.null.certain ? "This was null:" : "One of these was null:"}{" "}
          <code>{exception.null.expressions.join(", ")}</code>
        </p>
      )}
      {exception.earlier_trace && <pre>{exception.earlier_trace}</pre>}
      <Frames frames={exception.frames} />
      {inner.length > 0 && <p class="muted">Caused by:</p>}
      {inner.map((each) => (
        <One exception={each} />
      ))}
      {exception.inner_count > inner.length && (
        <p class="muted">and {count(exception.inner_count - inner.length)} more</p>
      )}
    </div>
  );
}

function GroupCard({ group }: { group: Group }): VNode {
  return (
    <section class="stack" data-count={group.count}>
      <span class="badge">{counted(group.count, "exception")}</span>
      <span class="muted">{count(group.reachable)} alive</span>
      <One exception={group} />
      {group.message_count > 1 && (
        <details>
          <summary>
            {group.messages.length < group.message_count && `The most frequent ${group.messages.length} of `}
            {counted(group.message_count, "message")}
          </summary>
          {group.messages.map((each) => (
            <div class="name">
              {count(each.count)} × {each.message}
            </div>
          ))}
        </details>
      )}
    </section>
  );
}

export function Exceptions(): VNode {
  return (
    <DumpPart<Answer> part="exceptions">
      {({ threads, exceptions }) => (
        <>
          {threads.count + exceptions.count === 0 && <Empty>No thrown exception is in the heap.</Empty>}
          {threads.count > 0 && (
            <>
              <h2>Of the threads</h2>
              <Cards list={threads} noun="thread">
                {(thread) => (
                  <section class="stack">
                    <ThreadName thread={thread} /> {thread.throwing ? "is throwing" : "threw last"}
                    {thread.exceptions.map((each) => (
                      <One exception={each} />
                    ))}
                  </section>
                )}
              </Cards>
            </>
          )}
          {exceptions.count > 0 && (
            <>
              <h2>In the heap</h2>
              <Cards list={exceptions} noun="throw site">
                {(group) => <GroupCard group={group} />}
              </Cards>
            </>
          )}
        </>
      )}
    </DumpPart>
  );
}
