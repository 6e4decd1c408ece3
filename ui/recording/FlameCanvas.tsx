// A flame graph that can be pointed at and zoomed, in the viewer and in an exported file.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { prepareCanvas, useSize } from "../parts/size";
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
  /** Of the frame that is pointed at. */
  readout: (node: Node) => VNode;
}

export function FlameCanvas({ rows, focus, searches, zoom, open, readout }: Props): VNode {
  const colour = useColours();
  const [box, size] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [top, setTop] = useState(0);
  const [pointed, setPointed] = useState<Frame>();
  const widest = rows[focus][0];
  const current = pointed && rows[pointed.node.depth]?.includes(pointed) ? pointed : undefined;
  const scrollTo = (to: number): void => {
    box.current?.scrollTo({ top: to });
    setTop(box.current?.scrollTop ?? 0);
  };
  useLayoutEffect(() => scrollTo((focus - ROWS_ABOVE_FOCUS) * ROW), [pathOf(widest.node)]);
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
      const y = (next ?? from).node.depth * ROW;
      setPointed(next ?? from);
      scrollTo(Math.min(Math.max(top, y + ROW - size.height), y));
    }
  };
  return (
    <>
      <div ref={box} class="flame" onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
        <div style={{ height: `${Math.max(rows.length * ROW, size.height)}px` }}>
          <canvas
            ref={canvas}
            tabIndex={0}
            onKeyDown={onKeyDown}
            aria-label={`Flame graph. The arrow keys move, Enter zooms${open ? ", and f opens a function" : ""}.`}
            onMouseMove={(event) => setPointed(frameAt(event))}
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
