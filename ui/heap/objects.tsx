// How objects and types are named wherever they stand.
import type { VNode } from "preact";
import { useAnswer, type Answer } from "../api";
import { clipped, counted } from "../format";
import { Link } from "../parts/controls";
import type { Finding } from "../parts/Findings";
import { Warning } from "../parts/notices";

export interface HeapObject {
  address: string;
  type: string;
  size: number;
  length?: number;
  text?: string;
}

export interface Placed extends HeapObject {
  generation: number | null;
  reachable: boolean;
  retained: number;
}

export const GENERATIONS = ["gen0", "gen1", "gen2", "large", "pinned", "frozen"];
export const WORKING = "Computing retained sizes";

export function ObjectLink({ object }: { object: HeapObject }): VNode {
  const { address, type, length, text } = object;
  return (
    <span class="name">
      <Link to={{ view: "object", subject: address }}>
        <code>{address}</code> {type}
      </Link>
      {text !== undefined ? (
        <q>{clipped(text, 120)}</q>
      ) : (
        length !== undefined && (
          <span class="muted"> {counted(length, type === "System.String" ? "character" : "item")}</span>
        )
      )}
    </span>
  );
}

export function TypeLink({ name }: { name: string }): VNode {
  return (
    <span class="name">
      <Link to={{ view: "objects", subject: name }}>{name}</Link>
      <span class="aside">
        <Link to={{ view: "paths", subject: name }}>paths to roots</Link>
      </span>
    </span>
  );
}

/** As a debugger shows it. Its text is null if it is not known. */
export interface Value {
  name: string;
  text: string | null;
  object: HeapObject | null;
  members: Value[];
  key: Value | null;
}

export function ValueText({ value: { text, object, members } }: { value: Value }): VNode {
  if (text === null) {
    return <span class="muted">not known</span>;
  }
  return (
    <>
      {object && <ObjectLink object={object} />} {object?.type !== "System.String" && <code>{text}</code>}
      {members.map((member) => (
        <div>
          {member.name} = <ValueText value={member} />
        </div>
      ))}
    </>
  );
}

export function ThreadLink({ id }: { id: number }): VNode {
  return <Link to={{ view: "stacks", threads: String(id) }}>thread {id}</Link>;
}

export interface HeapSummary {
  title: string;
  /** When it was taken, in seconds since 1970. */
  time: number;
  has_values: boolean;
  schema: string;
  gaps: Finding[];
}

export function useHeapSummary(): Answer<HeapSummary> {
  return useAnswer<HeapSummary>("heap/summary");
}

/** What could not be read bears on every figure. */
export function Gaps(): VNode {
  return (
    <>
      {useHeapSummary().data?.gaps.map((gap) => (
        <Warning text={gap.message} />
      ))}
    </>
  );
}
