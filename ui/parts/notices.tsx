// What stands in place of data: while it is on its way, when there is none, and when it failed.
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Answer } from "../api";
import { sentence } from "../format";

/** A message of clrscope's, in which commands stand between backticks. */
export function Message({ text }: { text: string }): VNode {
  const parts = text.split(/`((?:clrscope|report|record|run|--)[^`]*)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

export function Failure({ message }: { message: string }): VNode {
  return (
    <p class="failure" role="alert">
      <Message text={sentence(message)} />
    </p>
  );
}

export function Loaded<T>({
  answer,
  what = "Summing up",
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
