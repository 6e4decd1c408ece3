import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Unit } from "./format";

/** A row of the server's table of metrics. */
export interface Metric {
  title: string;
  unit: Unit;
  /** Whether its samples know their awaiters and their request. */
  has_contexts: boolean;
  /** The tables that it has. */
  sections: string[];
}

export interface AboutRecording {
  metrics: string[];
  metric_table: Record<string, Metric>;
  complete: boolean;
  /** Another tool's file, without times. */
  only_stacks: boolean;
  has_awaiters: boolean;
  /** Null if requests were not recorded. */
  endpoints: string[] | null;
  duration_seconds: number;
  unix_start_seconds: number;
  processes: { pid: number; name: string; command: string; runtime: string; selected: boolean }[];
  threads: { pid: number; tid: number; name: string }[];
}

/** What is being viewed. A part that it cannot have is null. */
export interface About {
  name: string;
  recording: AboutRecording | null;
  has_baseline: boolean;
  heap: { taken: boolean; only_graph: boolean; baselines: string[] } | null;
  dump: { taken: boolean } | null;
  live: { ended: string | null } | null;
}

export const AboutContext = createContext<About>({
  name: "",
  recording: null,
  has_baseline: false,
  heap: null,
  dump: null,
  live: null,
});

export function useAbout(): About {
  return useContext(AboutContext);
}

/** For the metrics that were recorded. */
export function useMetricTable(): Record<string, Metric> {
  return useAbout().recording?.metric_table ?? {};
}
