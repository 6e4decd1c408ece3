import type { VNode } from "preact";
import { useAnswer } from "../api";
import { Link } from "../parts/controls";
import { Findings, type Evidence, type Finding } from "../parts/Findings";
import { Loaded } from "../parts/notices";
import { useHeapSummary } from "./objects";
import { TypeTable } from "./Types";

export function heapEvidence({ kind, object }: Finding): Evidence {
  if (kind === "duplicate-strings") {
    return ["The strings", { view: "strings" }];
  }
  if (kind === "large-collection") {
    return ["What it retains", { view: "treemap", root: object }];
  }
  if (["only-graph", "sampled-heap", "missing-objects"].includes(kind)) {
    return ["What retains most", { view: "treemap" }];
  }
  return object ? ["What holds it", { view: "paths", subject: object }] : ["The regions", { view: "space" }];
}

export function HeapOverview(): VNode {
  const summary = useHeapSummary();
  const answer = useAnswer<{ findings: Finding[] }>(summary.data ? "heap/findings" : null);
  return (
    <>
      <h2>Findings in the heap</h2>
      <Loaded answer={summary} what="Reading the heap">
        {({ title }) => (
          <>
            <p class="muted">{title}</p>
            <Loaded answer={answer} what="Looking for leaks and waste">
              {({ findings }) => (
                <Findings
                  findings={findings}
                  evidence={heapEvidence}
                  none="No known kind of leak or waste was found."
                />
              )}
            </Loaded>
            <h2>
              What fills it <Link to={{ view: "treemap" }}>What retains most →</Link>
            </h2>
            <TypeTable page={10} />
          </>
        )}
      </Loaded>
    </>
  );
}
