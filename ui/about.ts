import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Unit } from "./format";

export interface AboutRecording {
  metrics: string[];
  complete: boolean;
  /** Another tool's file, without times. */
  only_stacks: boolean;
  has_awaiters: boolean;
  /** Null if requests were not recorded. */
  endpoints: string[] | null;
  /** Of the metrics of another tool's file. */
  units: Record<string, Unit | undefined>;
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
