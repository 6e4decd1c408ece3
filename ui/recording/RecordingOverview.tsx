import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { share } from "../format";
import { Legend, Link } from "../parts/controls";
import { Findings, type Evidence, type Finding } from "../parts/Findings";
import { Loaded } from "../parts/notices";
import { FunctionTable } from "./Functions";
import { useSelection, type Summary } from "./selection";

const details = (title: string, metric: string): Evidence => [title, { view: "details", metric }];
const search = (title: string, view: string, text: string): Evidence => [title, { view, search: text }];

// The kinds of finding that each place shows.
const EVIDENCE: [string[], Evidence][] = [
  [["stalls", "no-watched-thread", "no-idle-wait"], details("The stalls", "stalls")],
  [["deadlock", "lock-contention"], details("Who waits, and for whom", "locks")],
  [["thread-pool-starvation", "unread-thread-pool"], details("The thread pool", "wall")],
  [["leak-suspect", "too-few-collections", "unfollowed-objects"], details("What stays alive", "live")],
  [["native-leak-suspect", "malloc-retention", "memory-limit"], details("Native and resident memory", "nativemem")],
  [["n-plus-one", "slow-query", "slow-call", "blocking-io"], details("The operations", "io")],
  [["pool-exhausted", "connection-churn", "unrecorded-io", "lost-operations"], details("The operations", "io")],
  [["exception-storm"], details("The exceptions", "exceptions")],
  [["induced-collections", "gc-pauses", "pinning"], details("The GCs", "gc")],
  [["no-hooked-method", "unhooked-methods"], details("The hooked methods", "calls")],
  [
    ["boxing", "biased-allocations"],
    ["Who allocates what", { view: "flows", metric: "alloc" }],
  ],
  [["large-object-churn"], ["The sizes of what is allocated", { view: "histograms", metric: "alloc" }]],
  [["mid-life-promotion"], ["The ages at death", { view: "histograms", metric: "live" }]],
  [["gc-heavy"], search("The GC's call stacks", "flame", "[gc]")],
  [["jit-heavy"], search("The compiler's stacks", "flame", "libclrjit")],
  [["truncated-stacks"], search("The cut stacks", "flame", "[truncated]")],
  [["lost-awaiters"], search("The cut chains", "flame", "[lost awaiter]")],
  [["lost-requests", "no-requests", "no-activities"], details("The endpoints", "cpu")],
  [["missing-symbols"], search("The nameless frames", "functions", "!?")],
];

function evidenceOf({ kind, function: name }: Finding): Evidence {
  const otherwise: Evidence = name
    ? ["The method", { view: "function", name }]
    : ["The timeline", { view: "timeline" }];
  return EVIDENCE.find(([kinds]) => kinds.includes(kind))?.[1] ?? otherwise;
}

function Split({ summary }: { summary: Summary }): VNode {
  const parts = summary.categories.filter((part) => part.total > 0);
  return (
    <>
      <div class="split">
        {parts.map((part) => (
          <i style={{ flexGrow: part.total / summary.total, background: `var(--${part.key})` }} />
        ))}
      </div>
      <Legend items={parts.map((part) => [part.key, `${part.label} ${share(part.total, summary.total)}`])} />
    </>
  );
}

export function RecordingOverview(): VNode {
  const { filter, summary } = useSelection();
  const { recording } = useAbout();
  const answer = useAnswer<{ findings: Finding[] }>("recording/findings", filter);
  return (
    <>
      <h2>Findings</h2>
      <Loaded answer={answer} what="Looking for known problems">
        {({ findings }) => (
          <Findings
            findings={findings}
            evidence={evidenceOf}
            none="No known kind of problem shows in this selection."
          />
        )}
      </Loaded>
      <h2>
        Where it goes <Link to={{ view: "flame" }}>Flame graph →</Link>
      </h2>
      {summary?.categories.some((part) => part.total > 0) && <Split summary={summary} />}
      <FunctionTable brief />
      <h2>What was measured</h2>
      {recording?.processes
        .filter((each) => each.selected)
        .slice(0, 10)
        .map((each) => (
          <p class="muted">
            {each.pid > 0 && `pid ${each.pid}${each.runtime && `, .NET ${each.runtime}`}: `}
            <code>{each.command}</code>
          </p>
        ))}
      {summary?.notes.map((note) => (
        <p class="muted">{note}</p>
      ))}
    </>
  );
}
