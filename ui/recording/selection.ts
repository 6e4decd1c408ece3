import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Unit } from "../format";
import type { State } from "../url";

export const METRICS: Record<string, string> = {
  cpu: "CPU time",
  wall: "Wall time",
  alloc: "Allocated bytes",
  live: "Live bytes",
  nativemem: "Native memory",
  gc: "GC pauses",
  jit: "JIT time",
  locks: "Lock waits",
  exceptions: "Exceptions",
  awaits: "Time awaited",
  stalls: "Stalls",
  calls: "Calls",
  calltime: "Time in calls",
};

/** Whether its samples know their awaiters and their request. */
export function hasContexts(metric: string): boolean {
  return ["cpu", "alloc", "live", "locks", "exceptions", "awaits"].includes(metric);
}

export function unitOf(metric: string): Unit {
  if (metric === "exceptions" || metric === "calls") {
    return "count";
  }
  return ["alloc", "live", "nativemem"].includes(metric) ? "bytes" : "nanoseconds";
}

export interface Summary {
  phrase: string;
  if_empty: string;
  total: number;
  samples: number;
  lost: number;
  truncated: number;
  seconds: number;
  variance_per_unit: number | null;
  notes: string[];
  categories: { key: string; label: string; total: number }[];
  baseline: Summary | null;
}

export interface Selection {
  metric: string;
  /** For a request: the metric, the processes, the threads and the range. */
  filter: State;
  /** The same, with the grouping and the baseline. */
  stacks: State;
  summary?: Summary;
  format: (amount: number) => string;
}

export const SelectionContext = createContext<Selection>({ metric: "", filter: {}, stacks: {}, format: String });

export function useSelection(): Selection {
  return useContext(SelectionContext);
}

/** A time for the URL, as exact as `precision` needs. */
export function timeText(time: number, precision: number): string {
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(precision)), 0), 9);
  return String(Number(Math.max(time, 0).toFixed(digits)));
}
