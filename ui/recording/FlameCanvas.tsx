// A flame graph that can be pointed at and zoomed, in the viewer and in an exported file.
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { prepareCanvas, useSize } from "../parts/size";
import { hideTip, showTip } from "../parts/tooltip";
import { useColours } from "../theme";
import { ROW, paint, type Frame } from "./flame";
import type { Named } from "./names";
import { pathOf, type Node } from "./nodes";

export const KINDS: [string, string][] = [
  ["user", "your code"],
  ["packages", "packages"],
  ["framework", "framework"],
  ["runtime", "runtime"],
  ["native", "native"],
  ["gc", "GC"],
  ["jit", "JIT"],
  ["inlined", "inlined"],
];
const ROWS_ABOVE_FOCUS = 3;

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

interface Props {
  rows: Frame[][];
  /** The depth of the frame that fills the width. */
  focus: number;
  searches: boolean;
  zoom: (node: Node) => void;
  open?: (named: Named) => void;
  /** The id of a node to start at. */
  selected?: string;
  /** With this, the pointer shows a tooltip and selects nothing, so that it can be moved to the readout's links. */
  tipOf?: (node: Node) => string[];
  /** Of the frame that is selected. */
  readout: (node: Node) => VNode;
}

export function FlameCanvas({ rows, focus, searches, selected, zoom, open, tipOf, readout }: Props): VNode {
  const colour = useColours();
  const [box, size] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [top, setTop] = useState(0);
  const [pointed, setPointed] = useState<Frame>();
  const widest = rows[focus][0];
  const start = useMemo(
    () => (selected ? rows.flat().find(({ node }) => node.id === selected) : undefined),
    [rows, selected],
  );
  // A live recording brings new frames for the same nodes.
  const current = (pointed && rows[pointed.node.depth]?.find(({ node }) => node.id === pointed.node.id)) ?? start;
  const scrollTo = (to: number): void => {
    box.current?.scrollTo({ top: to });
    setTop(box.current?.scrollTop ?? 0);
  };
  const reveal = ({ node }: Frame, from: number, below = 1): void =>
    scrollTo(Math.min(Math.max(from, (node.depth + below) * ROW - (box.current?.clientHeight ?? 0)), node.depth * ROW));
  useLayoutEffect(() => {
    setPointed(undefined);
    reveal(start ?? widest, (focus - ROWS_ABOVE_FOCUS) * ROW, ROWS_ABOVE_FOCUS);
  }, [pathOf(widest.node), selected]);
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    if (context) {
      paint(context, { rows, focus, top, ...size, current, searches, colour });
    }
  }, [rows, top, size, current, colour]);
  const frameAt = ({ offsetX, offsetY }: MouseEvent): Frame | undefined =>
    rows[Math.floor((offsetY + top) / ROW)]?.find(
      ({ left, width }) => left <= offsetX / size.width && offsetX / size.width < left + width,
    );
  const onKeyDown = (event: KeyboardEvent): void => {
    const from = current ?? widest;
    const to = { Enter: from.node, Backspace: widest.node.parent ?? widest.node, Escape: rows[0][0].node }[event.key];
    const next = neighbour(rows, from, event.key);
    if (to) {
      zoom(to);
    } else if (event.key === "f" && !event.ctrlKey && from.node.named) {
      open?.(from.node.named);
    } else if (event.key.startsWith("Arrow") && !event.altKey) {
      event.preventDefault();
      setPointed(next ?? from);
      reveal(next ?? from, top);
    }
  };
  return (
    <>
      <div ref={box} class="flame" onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
        <div style={{ height: `${Math.max(rows.length * ROW, size.height)}px` }}>
          <canvas
            ref={canvas}
            role="img"
            tabIndex={0}
            onKeyDown={onKeyDown}
            aria-label={`Flame graph. The arrow keys move, Enter zooms${open ? ", and f opens a function" : ""}.`}
            onMouseMove={(event) => {
              const frame = frameAt(event);
              return tipOf ? showTip(frame && tipOf(frame.node), event.clientX, event.clientY) : setPointed(frame);
            }}
            onMouseLeave={hideTip}
            onClick={(event) => {
              const frame = frameAt(event);
              if (frame) {
                zoom(frame.node);
              }
            }}
          />
        </div>
      </div>
      {readout((current ?? widest).node)}
    </>
  );
}
