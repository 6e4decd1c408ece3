// The controls of the selection.
import type { VNode } from "preact";
import type { AboutRecording } from "../about";
import { Check, Chip, Entry, Select } from "../parts/controls";
import { cleared, FILTER, go, useUrl } from "../url";
import { patternOf } from "./selection";

const MOST_THREADS_LISTED = 1000;

export const SPEEDS: [string, string][] = [
  ["", "Any"],
  ["slowest", "The slowest 1%"],
  ["rest", "The other 99%"],
];

const SCOPES = [
  ["test", "Test"],
  ["region", "Region"],
  ["label", "Label"],
] as const;

export function threadsOf({ threads, processes }: AboutRecording, process?: string): AboutRecording["threads"] {
  const pids = processes
    .filter((each) => (process ? ["*", String(each.pid), patternOf(each.name)].includes(process) : each.selected))
    .map((each) => each.pid);
  return threads.filter((each) => pids.includes(each.pid));
}

function threadOptions(recording: AboutRecording, process?: string): [string, string][] {
  const own = threadsOf(recording, process).sort(
    (one, other) => one.name.localeCompare(other.name) || one.tid - other.tid,
  );
  const counts = new Map<string, number>();
  own.forEach(({ name }) => counts.set(name, (counts.get(name) ?? 0) + 1));
  return [
    ["", "All threads"],
    ...[...counts]
      .filter(([name, many]) => name && many > 1)
      .map(([name, many]): [string, string] => [patternOf(name), `${name} (all ${many})`]),
    ...own.slice(0, MOST_THREADS_LISTED).map(({ name, tid }): [string, string] => [String(tid), `${name} ${tid}`]),
  ];
}

interface Props {
  recording: AboutRecording;
  metrics: string[];
  metric: string;
}

export function Filters({ recording, metrics, metric }: Props): VNode {
  const url = useUrl();
  const { has_contexts: hasContexts, has_scopes: hasScopes } = recording.metric_table[metric];
  return (
    <div class="toolbar" id="filters">
      <Select
        name="metric"
        label="Metric"
        value={metric}
        options={metrics.map((each) => [each, recording.metric_table[each].title])}
      />
      {recording.processes.length > 1 && (
        <Select
          name="process"
          label="Process"
          options={[
            ["", "All but the SDK's"],
            ["*", "All"],
            ...recording.processes.map(({ pid, name }): [string, string] => [String(pid), `${name} ${pid}`]),
          ]}
        />
      )}
      {recording.threads.length > 0 && (
        <Select name="thread" label="Thread" options={threadOptions(recording, url.process)} />
      )}
      {recording.endpoints && (
        <>
          <Select
            name="endpoint"
            label="Endpoint"
            options={[["", "All work"], ...recording.endpoints.map((name): [string, string] => [name, name])]}
          />
          <Select name="speed" label="Speed" options={SPEEDS} />
          <Entry name="trace" label="Trace" size={10} />
          {url.request && <Chip remove={{ request: "" }}>One request</Chip>}
        </>
      )}
      {SCOPES.filter(([name]) => recording.scopes[name].length > 0).map(([name, label]) => (
        <Select
          name={name}
          label={label}
          options={[
            ["", "All work"],
            ...recording.scopes[name].map((each): [string, string] => [patternOf(each), each]),
          ]}
        />
      ))}
      {!recording.only_stacks && (
        <>
          <Entry name="from" label="From" hint="0" unit="s" size={6} />
          <Entry name="to" label="to" hint={recording.duration_seconds.toFixed(2)} unit="s" size={6} />
        </>
      )}
      {(hasScopes || (hasContexts && (recording.has_awaiters || recording.endpoints))) && (
        <Check name="physical" label="Physical stacks" />
      )}
      {FILTER.some((name) => url[name]) && (
        <button id="clear" onClick={() => go(cleared(FILTER))}>
          Clear
        </button>
      )}
    </div>
  );
}
