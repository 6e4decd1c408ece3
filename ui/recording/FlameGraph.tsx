import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useAnswer } from "../api";
import { share } from "../format";
import { Check, Legend, Select } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { prepareCanvas, useSize } from "../parts/size";
import { useColours } from "../theme";
import { go, pick, useUrl } from "../url";
import { ROW, layOut, paint, type Frame } from "./flame";
import { ChangeText, FunctionName } from "./names";
import { pathOf, unpack, type Node, type Packed } from "./nodes";
import { useSelection } from "./selection";

interface Flame extends Packed {
  focus: number;
  cut: boolean;
}

const KINDS: [string, string][] = [
  ["user", "your code"],
  ["framework", "framework"],
  ["native", "native"],
  ["gc", "GC"],
  ["jit", "JIT"],
  ["inlined", "inlined"],
];
const CHANGES: [string, string][] = [
  ["more", "more"],
  ["less", "less"],
  ["same", "within the sampling error"],
];
const ROWS_ABOVE_FOCUS = 3;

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

function neighbour(rows: Frame[][], from: Frame, key: string): Frame | undefined {
  const { depth, parent } = from.node;
  const row = rows[depth];
  return {
    ArrowLeft: row[row.indexOf(from) - 1],
    ArrowRight: row[row.indexOf(from) + 1],
    ArrowUp: rows[depth - 1]?.find((frame) => frame.node === parent),
    ArrowDown: rows[depth + 1]?.find((frame) => frame.node.parent === from.node),
  }[key];
}

function Picture({ flame }: { flame: Flame }): VNode {
  const url = useUrl();
  const compares = flame.changes.length > 0;
  const colour = useColours();
  const [box, size] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [top, setTop] = useState(0);
  const [pointed, setPointed] = useState<Frame>();
  const byBaseline = compares && Boolean(url.old);
  const rows = useMemo(() => layOut(unpack(flame), flame.focus, byBaseline), [flame, byBaseline]);
  const focus = rows[flame.focus][0];
  const current = pointed && rows[pointed.node.depth]?.includes(pointed) ? pointed : undefined;
  const scrollTo = (to: number): void => {
    box.current?.scrollTo({ top: to });
    setTop(box.current?.scrollTop ?? 0);
  };
  useLayoutEffect(() => scrollTo((flame.focus - ROWS_ABOVE_FOCUS) * ROW), [pathOf(focus.node)]);
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    if (context) {
      const searches = flame.found !== null;
      paint(context, { rows, focus: flame.focus, top, ...size, current, searches, colour });
    }
  }, [rows, top, size, current, colour]);
  const frameAt = ({ offsetX, offsetY }: MouseEvent): Frame | undefined =>
    rows[Math.floor((offsetY + top) / ROW)]?.find(
      ({ left, width }) => left <= offsetX / size.width && offsetX / size.width < left + width,
    );
  const onKeyDown = (event: KeyboardEvent): void => {
    const from = current ?? focus;
    const zoom = { Enter: from.node, Backspace: focus.node.parent ?? focus.node, Escape: rows[0][0].node }[event.key];
    const next = neighbour(rows, from, event.key);
    if (zoom) {
      go({ focus: pathOf(zoom) });
    } else if (event.key === "f" && !event.ctrlKey && from.node.named) {
      go({ view: "function", key: from.node.named.key });
    } else if (event.key.startsWith("Arrow") && !event.altKey) {
      event.preventDefault();
      const y = (next ?? from).node.depth * ROW;
      setPointed(next ?? from);
      scrollTo(Math.min(Math.max(top, y + ROW - size.height), y));
    }
  };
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
      <div ref={box} class="flame" onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
        <div style={{ height: `${Math.max(rows.length * ROW, size.height)}px` }}>
          <canvas
            ref={canvas}
            tabIndex={0}
            onKeyDown={onKeyDown}
            aria-label="Flame graph. The arrow keys move, Enter zooms, and f opens a function."
            onMouseMove={(event) => setPointed(frameAt(event))}
            onClick={(event) => {
              const frame = frameAt(event);
              if (frame) {
                go({ focus: pathOf(frame.node) });
              }
            }}
          />
        </div>
      </div>
      <Readout node={(current ?? focus).node} whole={whole} />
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
