import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { counted } from "../format";
import { Findings, type Evidence, type Finding } from "../parts/Findings";
import { Loaded } from "../parts/notices";
import { GapWarnings } from "./parts";

interface Diagnosis {
  title: string;
  threads: number;
  findings: Finding[];
}

const LOOKED_FOR = "crash, deadlock, starved thread pool, blocked finalizer, blocked GC or lack of memory";

const VIEWS_OF_KINDS: [RegExp, Evidence][] = [
  [/lock/, ["Lock graph", { view: "locks" }]],
  [/exception/, ["Exceptions", { view: "exceptions" }]],
  [/starv|pool/, ["Thread pool", { view: "threadpool" }]],
  [/await|async|starv/, ["Awaits", { view: "awaits" }]],
  [/request/, ["Requests in flight", { view: "in-flight" }]],
  [/memory/, ["Dominators", { view: "treemap" }]],
];

function evidenceOf({ kind, thread_ids: threads = [] }: Finding): Evidence[] {
  const ofThreads: Evidence[] = [
    ["Stacks", { view: "stacks", threads: threads.join(".") }],
    ["Variables", { view: "frames", tid: String(threads[0]) }],
  ];
  const own = VIEWS_OF_KINDS.filter(([pattern]) => pattern.test(kind)).map(([, evidence]) => evidence);
  return threads.length > 0 ? [...own, ...ofThreads] : own;
}

/** What could not be read bears on every view. */
export function DumpGaps(): VNode {
  return <GapWarnings findings={useAnswer<Diagnosis>("dump/findings").data?.findings ?? []} />;
}

export function DumpOverview(): VNode {
  const { is_live: isLive } = useAbout();
  return (
    <Loaded answer={useAnswer<Diagnosis>("dump/findings")}>
      {({ title, threads, findings }) => (
        <>
          <p class="muted">
            {title}, with {counted(threads, "thread")}
          </p>
          <Findings
            findings={findings}
            evidence={evidenceOf}
            isOutdated={isLive}
            none={`No ${LOOKED_FOR} was found${isLive ? " at that time" : ""}.`}
          />
        </>
      )}
    </Loaded>
  );
}
