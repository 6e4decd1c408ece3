// What a selection is compared with, and the controls for that.
import type { VNode } from "preact";
import { useAbout, type AboutRecording } from "../about";
import { Link, Select, useOffered } from "../parts/controls";
import { Warning } from "../parts/notices";
import { cleared, FILTER, go, OF_BASELINE, OF_REQUESTS, pick, useUrl, type State } from "../url";
import { SPEEDS, threadsOf } from "./Filters";
import { patternOf, useSelection } from "./selection";

export interface Baseline {
  /** What a request needs in addition to the filter, or in place of its ids. Empty if nothing is compared. */
  parameters: State;
  /** Why the baseline file is not compared, and what would help. */
  obstacle?: { text: string; remedy?: [string, State] };
}

function withFile(recording: AboutRecording, filter: State, scale?: string): Baseline {
  const obstacle = (text: string, remedy?: [string, State]): Baseline => ({
    parameters: {},
    obstacle: { text: `Not compared with the baseline file: ${text}.`, remedy },
  });
  const parameters: State = { base: "file", scale };
  if (!recording.baseline?.metrics.includes(filter.metric ?? "")) {
    return obstacle("it does not have this metric");
  }
  if (filter.trace || filter.request) {
    return obstacle("it has other requests than the selected one");
  }
  // Ids mean nothing in another recording, so a name must stand for the same.
  const named = {
    process: recording.processes.map(({ pid, name }) => ({ id: pid, name })),
    thread: threadsOf(recording, filter.process).map(({ tid, name }) => ({ id: tid, name })),
  };
  for (const [kind, all] of Object.entries(named)) {
    const name = all.find(({ id }) => String(id) === filter[kind])?.name;
    if (name !== undefined && (!name || all.filter((each) => each.name === name).length > 1)) {
      const remedy: [string, State] = [`Select all that are named ${name}`, { [kind]: patternOf(name) }];
      return obstacle(`it has other ids, and this ${kind} has no name of its own`, name ? remedy : undefined);
    }
    parameters[kind] = name === undefined ? filter[kind] : patternOf(name);
  }
  return { parameters };
}

/** A baseline file is compared with until the user stops that. */
export function baselineOf(recording: AboutRecording, filter: State, url: State): Baseline {
  if (url.base === "self") {
    const ignored = recording.metric_table[filter.metric ?? ""].has_contexts ? [] : OF_REQUESTS;
    const names = FILTER.filter((name) => !ignored.includes(name)).map((name) => `base_${name}`);
    return { parameters: pick(url, "base", "scale", ...names) };
  }
  return recording.baseline && url.base !== "none" ? withFile(recording, filter, url.scale) : { parameters: {} };
}

function ownPartText(parameters: State): string {
  const { base_from: from, base_to: to } = parameters;
  return [
    `${from || to ? `${from ?? 0} s to ${to ? `${to} s` : "the end"}` : "all"} of this recording`,
    parameters.base_process && `process ${parameters.base_process}`,
    parameters.base_thread && `thread ${parameters.base_thread}`,
    parameters.base_endpoint,
    parameters.base_speed && SPEEDS.find(([speed]) => speed === parameters.base_speed)?.[1].toLowerCase(),
    parameters.base_trace && `trace ${parameters.base_trace}`,
    parameters.base_request && "one request",
  ]
    .filter(Boolean)
    .join(", ");
}

const BY_COUNT: [string, string] = ["count", "To the same number of requests"];

export function Comparing(): VNode | null {
  const url = useUrl();
  const file = useAbout().recording?.baseline;
  const { summary, stacks, filter } = useSelection();
  const choose = (base: string): void => go({ ...cleared([...OF_BASELINE, "scale"]), base });
  if (!useOffered("base")) {
    return null;
  }
  if (stacks.base) {
    return (
      <div class="toolbar" id="comparing">
        <span>
          Compared with <b>{stacks.base === "file" ? `the same selection of ${file?.name}` : ownPartText(stacks)}</b>
        </span>
        <Select
          name="scale"
          label="Scale"
          options={[
            ["", summary?.baseline?.is_by_request ? "To the same number of requests" : "None"],
            ...(stacks.base === "self" && filter.endpoint ? [BY_COUNT] : []),
            ["time", "To the same duration"],
            ["share", "To the same total"],
          ]}
        />
        <button id="stop-comparing" onClick={() => choose(file ? "none" : "")}>
          Stop comparing
        </button>
        {(summary?.is_biased || summary?.baseline?.is_biased) && (
          <span class="warning">The error of these samples is not known.</span>
        )}
      </div>
    );
  }
  const own = Object.fromEntries(FILTER.map((name) => [`base_${name}`, filter[name]]));
  return (
    <>
      {file && url.base === "none" && (
        <button id="compare-file" onClick={() => choose("")}>
          Compare with the baseline file
        </button>
      )}
      <button
        id="compare-self"
        title="Then select another range or thread, to see what differs"
        onClick={() => go({ ...own, base: "self", scale: "time" })}
      >
        Keep as baseline
      </button>
    </>
  );
}

export function BaselineWarnings({ baseline, scalesItself }: { baseline: Baseline; scalesItself: boolean }): VNode {
  const { text, remedy } = baseline.obstacle ?? {};
  const { warnings = [], is_by_request: isByRequest } = useSelection().summary?.baseline ?? {};
  return (
    <div id="baseline-warnings">
      {text && <Warning text={text}>{remedy && <Link to={remedy[1]}>{remedy[0]}</Link>}</Warning>}
      {isByRequest && (
        <Warning text="Requests are compared one for one, so work outside requests is left out.">
          <Link to={{ scale: "time" }}>Compare all work, in the same duration</Link>
        </Warning>
      )}
      {warnings.map(({ kind, message }) =>
        kind !== "different-durations" ? (
          <Warning text={message} />
        ) : (
          !scalesItself && (
            <Warning text={message}>
              <Link to={{ scale: "time" }}>Scale to the same duration</Link>
            </Warning>
          )
        ),
      )}
    </div>
  );
}
