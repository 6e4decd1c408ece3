import type { VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { share } from "../format";
import { Check, Legend, Reachable } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { go, pick, useUrl } from "../url";
import { layOut } from "./flame";
import { FlameCanvas, KINDS } from "./FlameCanvas";
import { changeText } from "./names";
import { pathOf, type Node, type Packed } from "./nodes";
import { useSelection } from "./selection";
import { collapsedText, Readout, TreeToolbar, useNodes, useUnfold } from "./treeParts";

const CHANGES: [string, string][] = [
  ["more", "more"],
  ["less", "less"],
  ["same", "not significant"],
];

function Picture({ flame }: { flame: Packed }): VNode {
  const url = useUrl();
  const { format, metric } = useSelection();
  const reach = useContext(Reachable);
  const compares = flame.changes.length > 0;
  const byBaseline = compares && Boolean(url.old);
  const nodes = useNodes(flame);
  const unfold = useUnfold();
  const rows = useMemo(() => layOut(nodes, flame.focus, byBaseline), [nodes, byBaseline]);
  const whole = nodes[0].total;
  const tipOf = (node: Node): string[] => [
    node.named?.name ?? (node.collapsed ? `${collapsedText(node.collapsed)}. Click to show them.` : "all"),
    `${format(node.total)}, ${share(node.total, whole)}${node.named && !url.leaves ? `; self ${format(node.self)}` : ""}`,
    node.change ? changeText(node.change, format) : "",
    node.named?.module ?? "",
  ];
  return (
    <>
      <TreeToolbar packed={flame}>
        {compares && <Check name="old" label="Widths of the baseline" />}
        {flame.focus > 0 && (
          <button id="unzoom" onClick={() => go({ focus: "" })}>
            Zoom out
          </button>
        )}
        {flame.cut && <span class="warning">The deepest frames are left out. Zoom in to see them.</span>}
        <span class="spring" />
        <Legend items={compares ? CHANGES : KINDS} />
      </TreeToolbar>
      <FlameCanvas
        rows={rows}
        focus={flame.focus}
        searches={flame.found !== null}
        selected={url.match || flame.focus === 0 ? flame.found?.id : undefined}
        zoom={(node) => (node.collapsed ? unfold(node) : go({ focus: pathOf(node) }))}
        open={({ key }) => reach({ view: "function", key, metric }) && go({ view: "function", key })}
        tipOf={tipOf}
        readout={(node) => <Readout node={node} whole={whole} />}
      />
    </>
  );
}

export function FlameGraph(): VNode {
  const answer = useAnswer<Packed>("recording/flame", {
    ...useSelection().stacks,
    ...pick(useUrl(), "leaves", "focus", "search", "match"),
  });
  return <Loaded answer={answer}>{(flame) => <Picture flame={flame} />}</Loaded>;
}
