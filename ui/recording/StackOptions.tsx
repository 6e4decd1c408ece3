import type { VNode } from "preact";
import { useAbout } from "../about";
import { Check, Entry, Search, Select } from "../parts/controls";
import { go, useUrl, type State } from "../url";
import { useComparison } from "./comparison";

// Another grouping has other frames.
const UNZOOMED = { focus: "", toggled: "" };
const NO_BASELINE = { base: "", base_process: "", base_thread: "", base_from: "", base_to: "", scale: "" };

function baselineText({ base, base_thread: thread, base_from: from, base_to: to }: State): string {
  const range = from || to ? `${from ?? 0} s to ${to ? `${to} s` : "the end"}` : "all";
  return `${range} of ${base === "file" ? "the baseline file" : "this recording"}${thread ? `, thread ${thread}` : ""}`;
}

function Comparing(): VNode {
  const url = useUrl();
  const { has_baseline: hasFile } = useAbout();
  const comparison = useComparison();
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
          ]}
        />
        <button onClick={() => go(NO_BASELINE)}>Stop comparing</button>
        {comparison?.isBiased && <span class="warning">The error of these samples is not known.</span>}
      </div>
    );
  }
  // Ids mean nothing in another recording.
  const named = /^\d+$/.test(url.thread ?? "") ? "" : url.thread;
  return (
    <>
      {hasFile && (
        <button id="compare-file" onClick={() => go({ ...NO_BASELINE, base: "file", base_thread: named })}>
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
      <Entry name="fold" label="Fold" hint="System.Linq; libc.so*" size={20} also={UNZOOMED} />
      {searches && <Comparing />}
    </div>
  );
}
