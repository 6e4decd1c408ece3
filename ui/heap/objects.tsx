// How objects and types are named wherever they stand.
import type { VNode } from "preact";
import { useAnswer, type Answer } from "../api";
import { clipped, counted } from "../format";
import { Link } from "../parts/controls";
import type { Finding } from "../parts/Findings";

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
export const WORKING = "Working out what holds what";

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
        <Link to={{ view: "paths", subject: name }}>what holds them</Link>
      </span>
    </span>
  );
}

export interface HeapSummary {
  title: string;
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
        <p class="totals warning">{gap.message}</p>
      ))}
    </>
  );
}
