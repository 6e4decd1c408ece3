// What stands in place of data: while it is on its way, when there is none, and when it failed.
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Answer } from "../api";
import { Message } from "./Message";

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

/** Something that bears on the figures below it. */
export function Warning({ text, children }: { text: string; children?: ComponentChildren }): VNode {
  return (
    <p class="totals warning">
      <Message text={text} /> {children}
    </p>
  );
}

export function Failure({ message }: { message: string }): VNode {
  return (
    <p class="failure" role="alert">
      <Message text={message} />
    </p>
  );
}

export function Loaded<T>({
  answer,
  what = "Loading",
  children,
}: {
  answer: Answer<T>;
  what?: string;
  children: (data: T) => ComponentChildren;
}): VNode {
  const shown = useRef<ComponentChildren>(null);
  if (answer.error !== undefined) {
    return <Failure message={answer.error} />;
  }
  if (answer.data === undefined) {
    return (
      <p class="loading" role="status">
        {what}…
      </p>
    );
  }
  if (!answer.pending || !shown.current) {
    shown.current = children(answer.data);
  }
  return <div class={answer.pending ? "loaded stale" : "loaded"}>{shown.current}</div>;
}
