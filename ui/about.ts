import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Unit } from "./format";

/** A row of the server's table of metrics. */
export interface Metric {
  title: string;
  unit: Unit;
  /** Whether its samples know their awaiters and their request. */
  has_contexts: boolean;
  /** Likewise their test, regions and labels, if the recording has any. */
  has_scopes: boolean;
  has_blocked_time: boolean;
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
  /** What can be chosen. A label is NAME=VALUE. */
  scopes: Record<"test" | "region" | "label", string[]>;
  baseline: { name: string; metrics: string[] } | null;
  /** What a thread can wait for, by its key. */
  blocker_names: Record<string, string>;
  duration_seconds: number;
  unix_start_seconds: number;
  processes: { pid: number; name: string; command: string; runtime: string; selected: boolean }[];
  threads: { pid: number; tid: number; name: string }[];
}

/** What is being viewed. A part that it cannot have is null. */
export interface About {
  name: string;
  recording: AboutRecording | null;
  heap: { taken: boolean; only_graph: boolean; baselines: string[] } | null;
  /** Of a process: when each part was read, and for how long that stopped it. */
  dump: { times: Record<string, { time: number; pause: number }> } | null;
  is_live: boolean;
  exported: { selection: string; left_out: string[] } | null;
  resident_names: Record<string, string>;
}

export const AboutContext = createContext<About>({
  name: "",
  recording: null,
  heap: null,
  dump: null,
  is_live: false,
  exported: null,
  resident_names: {},
});

export function useAbout(): About {
  return useContext(AboutContext);
}

/** For the metrics that were recorded. */
export function useMetricTable(): Record<string, Metric> {
  return useAbout().recording?.metric_table ?? {};
}
