import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Finding } from "../parts/Findings";
import type { State } from "../url";

/** `strength` is from −1 to 1, of the larger side, and zero unless significant. `moved` is by inlining. */
export type Change = [amount: number, error: number, strength: number, moved: number];

export interface Summary {
  phrase: string;
  if_empty: string;
  total: number;
  samples: number;
  lost: number;
  truncated: number;
  seconds: number;
  is_biased: boolean;
  notes: string[];
  categories: { key: string; label: string; total: number }[];
  /** What the grouping leaves of the total. */
  in_stacks: number;
  transforms: { kind: string; name: string }[];
  baseline: (Summary & { is_by_request: boolean; warnings: Finding[] }) | null;
}

export interface Selection {
  metric: string;
  /** For a request: the metric, the processes, the threads, the range and the requests. */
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

/** A pattern that matches only this name. */
export function patternOf(name: string): string {
  return name.replace(/[*?[\\]/g, "\\$&");
}
