import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { Onward } from "../parts/controls";
import { Findings, type Finding } from "../parts/Findings";
import { Loaded } from "../parts/notices";
import { Growth } from "./Comparison";
import { heapEvidence } from "./evidence";
import { useHeapSummary } from "./objects";
import { TypeTable } from "./Types";

export function HeapOverview(): VNode {
  const summary = useHeapSummary();
  const hasBaseline = Boolean(useAbout().heap?.baselines.length);
  const answer = useAnswer<{ findings: Finding[] }>(summary.data ? "heap/findings" : null);
  return (
    <Loaded answer={summary} what="Reading the heap">
      {({ title }) => (
        <>
          <p class="muted">{title}</p>
          <Loaded answer={answer} what="Looking for leaks and waste">
            {({ findings }) => (
              <Findings findings={findings} evidence={heapEvidence} none="No known kind of leak or waste was found." />
            )}
          </Loaded>
          {hasBaseline && (
            <>
              <h2>
                Since the baseline <Onward to={{ view: "comparison" }}>Comparison</Onward>
              </h2>
              <Growth brief />
            </>
          )}
          <h2>
            The largest types <Onward to={{ view: "treemap" }}>Dominators</Onward>
          </h2>
          <TypeTable brief />
        </>
      )}
    </Loaded>
  );
}
