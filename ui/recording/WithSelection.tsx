// What every view of a recording has above it: the choice of metric, threads and range, and what they sum up to.
import type { ComponentChildren, VNode } from "preact";
import { useAbout, type AboutRecording } from "../about";
import { useAnswer } from "../api";
import { amount, count, counted, seconds } from "../format";
import { Entry, Link, Select } from "../parts/controls";
import { Empty, Failure } from "../parts/notices";
import { go, pick, useUrl } from "../url";
import type { View } from "../views";
import { SelectionContext, type Selection, type Summary } from "./selection";
import { StackOptions } from "./StackOptions";
import { Strip } from "./Timeline";

const MOST_THREADS_LISTED = 1000;

function threadOptions({ threads, processes }: AboutRecording, process?: string): [string, string][] {
  const pids = processes
    .filter((each) => (process ? ["*", String(each.pid)].includes(process) : each.selected))
    .map((each) => each.pid);
  const own = threads
    .filter((each) => pids.includes(each.pid))
    .sort((one, other) => one.name.localeCompare(other.name) || one.tid - other.tid);
  const counts = new Map<string, number>();
  own.forEach(({ name }) => counts.set(name, (counts.get(name) ?? 0) + 1));
  return [
    ["", "All threads"],
    ...[...counts]
      .filter(([name, many]) => name && many > 1)
      .map(([name, many]): [string, string] => [name.replace(/[*?[\\]/g, "\\$&"), `${name} (all ${many})`]),
    ...own.slice(0, MOST_THREADS_LISTED).map(({ name, tid }): [string, string] => [String(tid), `${name} ${tid}`]),
  ];
}

function Filters({
  recording,
  metrics,
  metric,
}: {
  recording: AboutRecording;
  metrics: string[];
  metric: string;
}): VNode {
  const url = useUrl();
  return (
    <div class="toolbar">
      <Select
        name="metric"
        label="Metric"
        value={metric}
        options={metrics.map((each) => [each, recording.metric_table[each].title])}
        also={{ focus: "", toggled: "" }}
      />
      {recording.processes.length > 1 && (
        <Select
          name="process"
          label="Process"
          also={{ thread: "" }}
          options={[
            ["", "All but the SDK's"],
            ["*", "All"],
            ...recording.processes.map(({ pid, name }): [string, string] => [String(pid), `${name} ${pid}`]),
          ]}
        />
      )}
      <Select name="thread" label="Thread" options={threadOptions(recording, url.process)} />
      {recording.endpoints && recording.metric_table[metric].has_contexts && (
        <>
          <Select
            name="endpoint"
            label="Endpoint"
            options={[["", "All work"], ...recording.endpoints.map((name): [string, string] => [name, name])]}
          />
          <Select
            name="speed"
            label=""
            options={[
              ["", "at any speed"],
              ["slowest", "the slowest 1%"],
              ["rest", "the other 99%"],
            ]}
          />
          <Entry name="trace" label="Trace" size={10} />
        </>
      )}
      {!recording.only_stacks && (
        <>
          <Entry name="from" label="From" hint="0" size={6} />
          <Entry name="to" label="to" hint={recording.duration_seconds.toFixed(2)} size={6} />s
        </>
      )}
      {(url.from || url.to || url.thread || url.endpoint || url.speed || url.trace) && (
        <button id="clear" onClick={() => go({ from: "", to: "", thread: "", endpoint: "", speed: "", trace: "" })}>
          Clear
        </button>
      )}
    </div>
  );
}

function Totals({ summary, format }: { summary: Summary; format: (value: number) => string }): VNode {
  if (useAbout().recording?.only_stacks) {
    return (
      <p id="totals" class="totals" title={summary.notes.join("\n")}>
        <b data-value={summary.total}>{format(summary.total)}</b> {summary.phrase}
        {summary.baseline && (
          <>
            , against <b>{format(summary.baseline.total)}</b>
          </>
        )}
      </p>
    );
  }
  return (
    <p id="totals" class="totals" title={summary.notes.join("\n")}>
      <b data-value={summary.total}>{format(summary.total)}</b> {summary.phrase} in {seconds(summary.seconds)}
      {summary.baseline && (
        <>
          , against <b>{format(summary.baseline.total)}</b> in {seconds(summary.baseline.seconds)}
        </>
      )}
      <span class="muted"> · {counted(summary.samples, "sample")} · </span>
      <span class={summary.lost > 0 ? "warning" : "muted"}>{count(summary.lost)} lost</span>
      <span class="muted"> · </span>
      {summary.truncated > 0 ? (
        <Link to={{ view: "flame", search: "[truncated]" }}>{count(summary.truncated)} truncated</Link>
      ) : (
        <span class="muted">0 truncated</span>
      )}
      {summary.is_biased && <span class="warning"> · this runtime's samples can be biased by stack</span>}
    </p>
  );
}

interface Props {
  recording: AboutRecording;
  view: View;
  children: ComponentChildren;
}

function Selected({ recording, view, metric, children }: Props & { metric: string }): VNode {
  const url = useUrl();
  const byRequest = recording.endpoints && recording.metric_table[metric].has_contexts;
  const filter = {
    metric,
    ...pick(url, "process", "thread", "from", "to", "physical"),
    ...(byRequest && pick(url, "endpoint", "speed", "trace")),
  };
  const compares = view.stacks === "searched" && url.base;
  const stacks = {
    ...filter,
    ...(view.stacks && pick(url, "group", "mine", "fold")),
    ...(compares && pick(url, "base", "scale", "base_process", "base_thread", "base_from", "base_to")),
    ...(compares && byRequest && pick(url, "base_endpoint", "base_speed", "base_trace")),
  };
  const { data: summary, error, pending } = useAnswer<Summary>("recording/summary", stacks);
  const format = (value: number): string => amount(recording.metric_table[metric].unit, value);
  const selection: Selection = { metric, filter, stacks, summary, format };
  const isEmpty = view.stacks && summary?.total === 0 && !summary.baseline?.total;
  return (
    <SelectionContext.Provider value={selection}>
      {view.id !== "timeline" && !recording.only_stacks && <Strip />}
      <div class={pending ? "stale" : ""}>
        {summary ? <Totals summary={summary} format={format} /> : <p class="totals">&nbsp;</p>}
      </div>
      {!recording.complete && <Incomplete />}
      {view.stacks && <StackOptions searches={view.stacks === "searched"} />}
      {error ? <Failure message={error} /> : isEmpty ? <Empty>{summary.if_empty}</Empty> : children}
    </SelectionContext.Provider>
  );
}

function Incomplete(): VNode | null {
  return useAbout().live ? null : <p class="totals warning">The recording was cut off, or is still being written.</p>;
}

export function WithSelection(props: Props): VNode {
  const { recording, view } = props;
  const url = useUrl();
  const metrics = recording.metrics.filter(
    (each) => !view.needs || recording.metric_table[each].sections.includes(view.needs.section),
  );
  const metric = metrics.find((each) => each === url.metric) ?? metrics[0];
  if (!metric) {
    return (
      <Empty>
        This recording has no such data. Record with <code>{view.needs?.flag}</code>, or --all.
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
