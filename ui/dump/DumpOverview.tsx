import type { VNode } from "preact";
import { useAnswer } from "../api";
import { counted } from "../format";
import { Findings, type Evidence, type Finding } from "../parts/Findings";
import { Loaded } from "../parts/notices";

interface Diagnosis {
  title: string;
  threads: number;
  findings: Finding[];
}

function evidenceOf({ kind, thread_ids: threads = [] }: Finding): Evidence {
  return kind === "deadlock" || kind === "abandoned-lock"
    ? ["Who waits for whom", { view: "locks" }]
    : ["The stacks", { view: "stacks", threads: threads.join(".") }];
}

/** What could not be read bears on every view. */
export function DumpGaps(): VNode {
  const gaps = useAnswer<Diagnosis>("dump/findings").data?.findings.filter((each) => each.about === "measurement");
  return (
    <>
      {gaps?.map((gap) => (
        <p class="totals warning">{gap.message}</p>
      ))}
    </>
  );
}

export function DumpOverview(): VNode {
  return (
    <>
      <h2>Findings in the threads</h2>
      <Loaded answer={useAnswer<Diagnosis>("dump/findings")}>
        {({ title, threads, findings }) => (
          <>
            <p class="muted">
              {title}, with {counted(threads, "thread")}
            </p>
            <Findings
              findings={findings}
              evidence={evidenceOf}
              none="No crash, deadlock, starved thread pool, blocked finalizer, blocked GC or lack of memory was found."
            />
          </>
        )}
      </Loaded>
    </>
  );
}
