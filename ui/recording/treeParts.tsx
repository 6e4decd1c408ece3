// What the flame graph and the call tree have in common.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { useAbout } from "../about";
import { count, counted, share, shortMethod } from "../format";
import { useShortcuts } from "../Help";
import { Check, Select } from "../parts/controls";
import { adjust, useUrl, useUrlPart, withItem } from "../url";
import { ChangeText, FunctionName } from "./names";
import { unpack, withTrunksCollapsed, type Found, type Node, type Packed } from "./nodes";
import { useSelection } from "./selection";
import { TransformButtons } from "./transforms";

export function useNodes(packed: Packed): Node[] {
  const { trunks, unfolded } = useUrl();
  return useMemo(() => (trunks ? unpack(packed) : withTrunksCollapsed(packed, unfolded)), [packed, trunks, unfolded]);
}

export function useUnfold(): (node: Node) => void {
  const unfolded = useUrlPart("unfolded");
  return ({ id }) => adjust({ unfolded: withItem(unfolded, id) });
}

export function collapsedText(frames: Node[]): string {
  const [first, last] = [frames[0], frames[frames.length - 1]].map((node) => shortMethod(node.named?.name ?? ""));
  return `${counted(frames.length, "frame")} collapsed, from ${first} to ${last}`;
}

function Matches({ found, whole }: { found: Found; whole: number }): VNode {
  const { format } = useSelection();
  const { exported } = useAbout();
  const step = (by: number) => (): void =>
    found.count > 0 ? adjust({ match: String((found.index + by + found.count) % found.count) }) : undefined;
  useShortcuts({ n: step(1), N: step(-1) });
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (event.key === "Enter" && event.target instanceof Element && event.target.matches("[name=search]")) {
        step(event.shiftKey ? -1 : 1)();
      }
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
  return (
    <>
      <span id="found">
        Stacks with a match: {exported && "at least "}
        <b data-value={found.total}>{format(found.total)}</b>, {share(found.total, whole)}
      </span>
      {found.count > 0 && (
        <>
          <span id="match" role="status">
            Match {count(found.index + 1)} of {found.has_more && "the heaviest "}
            {count(found.count)}
          </span>
          <button id="previous-match" onClick={step(-1)}>
            Previous
          </button>
          <button id="next-match" onClick={step(1)}>
            Next
          </button>
        </>
      )}
    </>
  );
}

export function TreeToolbar({ packed, children }: { packed: Packed; children?: ComponentChildren }): VNode {
  return (
    <div class="toolbar">
      <Select
        name="leaves"
        label="Direction"
        options={[
          ["", "From callers to callees"],
          ["1", "From callees to callers"],
        ]}
      />
      <Check name="trunks" label="Show every single caller" />
      {packed.found && <Matches found={packed.found} whole={packed.nodes[0][3]} />}
      {children}
    </div>
  );
}

/** The figures of the selected node, and what can be done with its function. */
export function Readout({ node, whole }: { node: Node; whole: number }): VNode {
  const { format } = useSelection();
  const fromLeaves = useUrlPart("leaves");
  return (
    <div class="readout row">
      <span class="row" id="frame" role="status">
        <span>
          <b data-value={node.total}>{format(node.total)}</b> {share(node.total, whole)}
        </span>
        {!fromLeaves && node.named && (
          <span>
            self <b data-value={node.self}>{format(node.self)}</b>
          </span>
        )}
        {node.change && <ChangeText change={node.change} />}
        {node.named && <FunctionName named={node.named} inlined={node.inlined / node.total} />}
        {!node.named && (node.collapsed ? collapsedText(node.collapsed) : "all")}
        <span class="muted">{node.named?.module}</span>
      </span>
      {node.named && <TransformButtons named={node.named} />}
    </div>
  );
}
