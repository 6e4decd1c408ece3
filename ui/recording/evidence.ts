// Where the page shows what a finding in a recording rests on.
import { fileName, shortMethod } from "../format";
import type { Evidence, Finding } from "../parts/Findings";
import { placeOfSite } from "./sites";

const details = (title: string, metric: string): Evidence => [title, { view: "details", metric }];
const search = (title: string, view: string, text: string): Evidence => [title, { view, search: text }];
const OPERATIONS: Evidence = ["The operations", { view: "operations", metric: "io" }];

// The kinds of finding that each place shows.
const EVIDENCE: [string[], Evidence][] = [
  [["stalls", "no-idle-wait"], details("The stalls", "stalls")],
  [["deadlock", "possible-deadlock", "lock-contention"], details("Who waits, and for whom", "locks")],
  [["thread-pool-starvation"], details("The thread pool", "wall")],
  [["thread-pool-starvation"], details("Who waits, and for whom", "locks")],
  [["leak-suspect", "too-few-collections", "unfollowed-objects"], details("What stays alive", "live")],
  [["native-leak-suspect", "malloc-retention", "memory-limit"], details("Native and resident memory", "nativemem")],
  [["n-plus-one", "slow-query", "slow-call", "blocking-io", "pool-exhausted", "connection-churn"], OPERATIONS],
  [["exception-storm"], details("The exceptions", "exceptions")],
  [["induced-collections", "gc-pauses", "pinning"], details("The GCs", "gc")],
  [["repeated-compilation"], details("The compiled methods", "jit")],
  [["unhooked-methods", "stopped-hooks"], details("The hooked methods", "calls")],
  [["boxing"], ["Who allocates what", { view: "flows", metric: "alloc" }]],
  [["large-object-churn"], ["The sizes of what is allocated", { view: "histograms", metric: "alloc" }]],
  [["mid-life-promotion"], ["The ages at death", { view: "histograms", metric: "live" }]],
  [["gc-heavy"], search("The GC's call stacks", "flame", "[gc]")],
  [["jit-heavy"], search("The JIT's call stacks", "flame", "[jit]")],
  [["truncated-stacks"], search("The truncated call stacks", "flame", "[truncated]")],
  [["lost-awaiters"], search("The call stacks without their awaiters", "flame", "[lost awaiter]")],
  [["missing-symbols"], search("The frames without names", "functions", "!?")],
  [["cpu-throttled"], ["The timeline", { view: "timeline" }]],
];

// These are found in the samples of CPU time, or else of wall time, whichever metric is selected.
const OF_RUNNING = ["gc-heavy", "jit-heavy", "excessive-logging", "missing-symbols"];

export function evidenceIn(recorded: string[]): (finding: Finding) => Evidence[] {
  return ({ kind, function: name, file = null, line = null }) => {
    const running = OF_RUNNING.includes(kind) ? ["cpu", "wall"].find((each) => recorded.includes(each)) : undefined;
    const places = EVIDENCE.filter(
      ([kinds, [, { metric }]]) => kinds.includes(kind) && (!metric || recorded.includes(metric)),
    )
      .slice(0, 1)
      .map(([, [title, to]]): Evidence => [title, { ...(running && { metric: running }), ...to }]);
    const metric = places[0]?.[1].metric ?? running;
    const source = `${shortMethod(name ?? "")}${file ? `, ${fileName(file)}:${line}` : ""}`;
    return name ? [...places, [source, placeOfSite({ function: name, file, line }, metric)]] : places;
  };
}
