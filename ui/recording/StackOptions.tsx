import type { VNode } from "preact";
import { useAbout } from "../about";
import { Check, Entry, Search, Select } from "../parts/controls";
import { go, useUrl, type State } from "../url";
import { useSelection } from "./selection";

// Another grouping has other frames.
const UNZOOMED = { focus: "", toggled: "" };
const NO_BASELINE = {
  base: "",
  base_process: "",
  base_thread: "",
  base_from: "",
  base_to: "",
  base_endpoint: "",
  base_speed: "",
  base_trace: "",
  scale: "",
};

const BY_REQUESTS: [string, string] = ["requests", "scaled to the same number of requests"];

function baselineText(url: State): string {
  const { base, base_thread: thread, base_from: from, base_to: to, base_speed: speed } = url;
  const range = from || to ? `${from ?? 0} s to ${to ? `${to} s` : "the end"}` : "all";
  return [
    `${range} of ${base === "file" ? "the baseline file" : "this recording"}`,
    thread && `thread ${thread}`,
    url.base_endpoint,
    speed && (speed === "rest" ? "the other 99%" : "the slowest 1%"),
    url.base_trace && `trace ${url.base_trace}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function Comparing(): VNode {
  const url = useUrl();
  const { has_baseline: hasFile, recording } = useAbout();
  const { summary } = useSelection();
  if (url.base) {
    return (
      <div class="toolbar" id="comparing">
        <span>
          Compared with <b>{baselineText(url)}</b>
        </span>
        <Select
          name="scale"
          label=""
          options={[
            ["", "as it is"],
            ["time", "scaled to the same duration"],
            ["share", "scaled to the same total"],
            ...(recording?.endpoints ? [BY_REQUESTS] : []),
          ]}
        />
        <button onClick={() => go(NO_BASELINE)}>Stop comparing</button>
        {(summary?.is_biased || summary?.baseline?.is_biased) && (
          <span class="warning">The error of these samples is not known.</span>
        )}
      </div>
    );
  }
  // Ids mean nothing in another recording.
  const named = /^\d+$/.test(url.thread ?? "") ? "" : url.thread;
  return (
    <>
      {hasFile && (
        <button
          id="compare-file"
          onClick={() =>
            go({
              ...NO_BASELINE,
              base: "file",
              base_thread: named,
              base_endpoint: url.endpoint,
              base_speed: url.speed,
              scale: recording?.endpoints ? "requests" : "",
            })
          }
        >
          Compare with the baseline file
        </button>
      )}
      <button
        id="compare-self"
        title="Then select another range or thread, to see what differs"
        onClick={() =>
          go({
            base: "self",
            base_process: url.process,
            base_thread: url.thread,
            base_from: url.from,
            base_to: url.to,
            base_endpoint: url.endpoint,
            base_speed: url.speed,
            base_trace: url.trace,
            scale: "time",
          })
        }
      >
        Keep as baseline
      </button>
    </>
  );
}

export function StackOptions({ searches }: { searches: boolean }): VNode {
  const { recording } = useAbout();
  const { metric } = useSelection();
  const hasLogicalStacks =
    recording?.metric_table[metric].has_contexts && (recording.has_awaiters || recording.endpoints);
  return (
    <div class="toolbar">
      {searches && <Search name="search" hint="Search functions  /" />}
      <Select
        name="group"
        label="Group"
        also={UNZOOMED}
        options={[
          ["", "Functions"],
          ["namespace", "Namespaces"],
          ["module", "Modules"],
        ]}
      />
      <Check name="mine" label="Just my code" also={UNZOOMED} />
      {hasLogicalStacks && <Check name="physical" label="Physical stacks" also={UNZOOMED} />}
      <Entry name="fold" label="Fold" hint="System.Linq; libc.so*" size={20} also={UNZOOMED} />
      {searches && <Comparing />}
    </div>
  );
}
