// What every view of a recording has above it: the selection, and what it sums up to.
import type { ComponentChildren, VNode } from "preact";
import { useAbout, type AboutRecording } from "../about";
import { useAnswer } from "../api";
import { amount, count, counted, seconds, share } from "../format";
import { Link } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Failure, Warning } from "../parts/notices";
import { FILTER, GROUPING, OF_REQUESTS, pick, useUrl, without, type State } from "../url";
import type { View } from "../views";
import { baselineOf, BaselineWarnings, Comparing } from "./baseline";
import { Filters } from "./Filters";
import { SelectionContext, useSelection, type Summary } from "./selection";
import { StackOptions } from "./StackOptions";
import { Strip } from "./Timeline";

function Quality({ summary }: { summary: Summary }): VNode {
  return (
    <>
      <span class="muted"> · {counted(summary.samples, "sample")} · </span>
      <span class={summary.lost > 0 ? "warning" : "muted"}>{count(summary.lost)} lost</span>
      <span class="muted"> · </span>
      {summary.truncated > 0 ? (
        <Link to={{ view: "flame", search: "[truncated]" }}>{count(summary.truncated)} truncated</Link>
      ) : (
        <span class="muted">0 truncated</span>
      )}
      {summary.is_biased && <span class="warning"> · this runtime's samples can be biased by stack</span>}
    </>
  );
}

function Totals({ summary }: { summary: Summary }): VNode {
  const hasTimes = !useAbout().recording?.only_stacks;
  const { format } = useSelection();
  const { baseline, total, in_stacks: inStacks } = summary;
  return (
    <p id="totals" class="totals">
      <b data-value={total}>{format(total)}</b> {summary.phrase}
      {hasTimes && ` in ${seconds(summary.seconds)}`}
      {baseline && (
        <>
          , against <b data-value={baseline.total}>{format(baseline.total)}</b>
          {hasTimes && ` in ${seconds(baseline.seconds)}`}
        </>
      )}
      {inStacks !== total && (
        <span id="in-stacks">
          {" "}
          · <b data-value={inStacks}>{format(inStacks)}</b> ({share(inStacks, total)}) in the stacks below
        </span>
      )}
      {hasTimes && <Quality summary={summary} />}
    </p>
  );
}

interface Props {
  recording: AboutRecording;
  view: View;
  children: ComponentChildren;
}

/** The parts of the selection that cannot be applied here, and why. */
function useIgnored(view: View, metric: string): [string[], string] {
  const { recording, exported } = useAbout();
  const own = recording?.metric_table[metric];
  if (exported && view.id === "function") {
    return [["endpoint", "mine"], "This file has a function's figures only for all work, and with every frame."];
  }
  return own?.has_contexts
    ? [[], ""]
    : [OF_REQUESTS, `${own?.title}: this metric is not known by request, so these figures are of all work.`];
}

function Selected({ recording, view, metric, children }: Props & { metric: string }): VNode {
  const { is_live: isLive } = useAbout();
  const whole = useUrl();
  const [ignored, why] = useIgnored(view, metric);
  const url = without(whole, ...ignored);
  const filter: State = { metric, ...pick(url, ...FILTER, "physical") };
  const baseline = view.compares || view.id === "function" ? baselineOf(recording, filter, url) : { parameters: {} };
  const stacks: State = { ...filter, ...(view.stacks && pick(url, ...GROUPING)), ...baseline.parameters };
  const answer = useAnswer<Summary>("recording/summary", view.compares ? stacks : without(stacks, "base"));
  const { data: summary, error, pending } = answer;
  const format = (value: number): string => amount(recording.metric_table[metric].unit, value);
  const isEmpty = view.stacks && view.id !== "function" && !pending && summary?.total === 0 && !summary.baseline?.total;
  return (
    <SelectionContext.Provider value={{ metric, filter, stacks, summary, format }}>
      {view.id !== "timeline" && !recording.only_stacks && <Strip />}
      <div class={pending ? "stale" : ""}>{summary ? <Totals summary={summary} /> : <p class="totals">&nbsp;</p>}</div>
      {!recording.complete && !isLive && <Warning text="The recording was cut off, or is still being written." />}
      {ignored.some((name) => whole[name]) && <Warning text={why} />}
      {view.stacks && <StackOptions searches={view.stacks === "searched"} />}
      {!view.stacks && view.compares && (stacks.base || recording.baseline) && (
        <div class="toolbar">
          <Comparing />
        </div>
      )}
      {!view.compares && (url.base === "self" || (recording.baseline && url.base !== "none")) && (
        <p class="totals muted">This view does not compare with the baseline.</p>
      )}
      {view.compares && <BaselineWarnings baseline={baseline} scalesItself={!view.stacks} />}
      {error ? (
        <Failure message={error} />
      ) : isEmpty ? (
        <Empty>
          <Message text={summary.if_empty} />
        </Empty>
      ) : (
        children
      )}
    </SelectionContext.Provider>
  );
}

export function WithSelection(props: Props): VNode {
  const { recording, view } = props;
  const url = useUrl();
  const metrics = recording.metrics.filter((each) => view.needs?.suits(recording.metric_table[each]) ?? true);
  const metric = metrics.find((each) => each === url.metric) ?? metrics[0];
  if (!metric) {
    return (
      <Empty>
        <Message text={`This recording has no such data. Record with ${view.needs?.flag ?? "--all"}.`} />
      </Empty>
    );
  }
  return (
    <>
      <Filters recording={recording} metrics={metrics} metric={metric} />
      {/* The figures of one metric must never show in the unit of the next. */}
      <Selected key={metric} metric={metric} {...props} />
    </>
  );
}
