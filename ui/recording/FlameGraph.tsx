import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { share } from "../format";
import { Check, Legend, Select } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { go, pick, useUrl } from "../url";
import { layOut } from "./flame";
import { FlameCanvas, KINDS } from "./FlameCanvas";
import { ChangeText, FunctionName } from "./names";
import { pathOf, unpack, type Node, type Packed } from "./nodes";
import { useSelection } from "./selection";

interface Flame extends Packed {
  focus: number;
  cut: boolean;
}

const CHANGES: [string, string][] = [
  ["more", "more"],
  ["less", "less"],
  ["same", "not significant"],
];

export function Direction(): VNode {
  return (
    <Select
      name="leaves"
      label="Direction"
      also={{ focus: "", toggled: "" }}
      options={[
        ["", "From callers to callees"],
        ["1", "From callees to callers"],
      ]}
    />
  );
}

export function Found({ found, whole }: { found: number | null; whole: number }): VNode | null {
  const { format } = useSelection();
  return found === null ? null : (
    <span id="found">
      Stacks with a match: <b data-value={found}>{format(found)}</b>, {share(found, whole)}
    </span>
  );
}

function Readout({ node, whole }: { node: Node; whole: number }): VNode {
  const { format } = useSelection();
  const fromLeaves = useUrl().leaves;
  return (
    <p class="readout row" id="frame" role="status">
      <span>
        <b data-value={node.total}>{format(node.total)}</b> {share(node.total, whole)}
      </span>
      {!fromLeaves && node.named && (
        <span>
          self <b data-value={node.self}>{format(node.self)}</b>
        </span>
      )}
      {node.change && <ChangeText change={node.change} />}
      {node.named ? <FunctionName named={node.named} inlined={node.inlined / node.total} /> : "all"}
      <span class="muted">{node.named?.module}</span>
    </p>
  );
}

function Picture({ flame }: { flame: Flame }): VNode {
  const url = useUrl();
  const compares = flame.changes.length > 0;
  const byBaseline = compares && Boolean(url.old);
  const rows = useMemo(() => layOut(unpack(flame), flame.focus, byBaseline), [flame, byBaseline]);
  const whole = rows[0][0].node.total;
  return (
    <>
      <div class="toolbar">
        <Direction />
        {compares && <Check name="old" label="Widths of the baseline" />}
        {flame.focus > 0 && (
          <button id="unzoom" onClick={() => go({ focus: "" })}>
            Zoom out
          </button>
        )}
        <Found found={flame.found} whole={whole} />
        {flame.cut && <span class="warning">The deepest frames are left out. Zoom in to see them.</span>}
        <span class="spring" />
        <Legend items={compares ? CHANGES : KINDS} />
      </div>
      <FlameCanvas
        rows={rows}
        focus={flame.focus}
        searches={flame.found !== null}
        zoom={(node) => go({ focus: pathOf(node) })}
        open={({ key }) => go({ view: "function", key })}
        readout={(node) => <Readout node={node} whole={whole} />}
      />
    </>
  );
}

export function FlameGraph(): VNode {
  const answer = useAnswer<Flame>("recording/flame", {
    ...useSelection().stacks,
    ...pick(useUrl(), "leaves", "focus", "search"),
  });
  return <Loaded answer={answer}>{(flame) => <Picture flame={flame} />}</Loaded>;
}
