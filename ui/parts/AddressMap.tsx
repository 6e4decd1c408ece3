// Memory by address, wrapped into lines like text. What no region ever covers is left out.
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { bytes } from "../format";
import { useColours } from "../theme";
import { prepareCanvas, useSize } from "./size";

export interface Block {
  start: number;
  size: number;
  /** Colours, and how many bytes of each, from its start. */
  parts: [string, number][];
  text: string;
}

const LINES = 14;
const LINE = 24;
const GUTTER = 124;

/** The extents joined, each with its place on the wrapped line. A gap takes a little room. */
function lineUp(extents: [number, number][]): { spans: { start: number; end: number; at: number }[]; length: number } {
  const spans: { start: number; end: number; at: number }[] = [];
  for (const [start, end] of extents.toSorted((one, other) => one[0] - other[0])) {
    const last = spans.at(-1);
    if (last && start - last.end < 65536) {
      last.end = Math.max(last.end, end);
    } else {
      spans.push({ start, end, at: 0 });
    }
  }
  const gap = spans.reduce((sum, span) => sum + span.end - span.start, 0) / Math.max(LINES * 60, spans.length * 4);
  let length = 0;
  for (const span of spans) {
    span.at = length;
    length += span.end - span.start + gap;
  }
  return { spans, length };
}

export function AddressMap({ extents, blocks }: { extents: [number, number][]; blocks: Block[] }): VNode {
  const [box, { width }] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const colour = useColours();
  const [pointed, setPointed] = useState(-1);
  const { spans, length } = useMemo(() => lineUp(extents), [extents]);
  const perLine = length / LINES;
  const perPixel = perLine / (width - GUTTER);
  const placed = useMemo(
    () =>
      blocks
        .flatMap((block) => {
          const span = spans.findLast((each) => each.start <= block.start);
          return span
            ? [{ block, at: span.at + block.start - span.start, size: Math.min(block.size, span.end - block.start) }]
            : [];
        })
        .sort((one, other) => one.at - other.at),
    [blocks, spans],
  );
  const current = placed.findLast(({ at, size }) => at <= pointed && pointed < at + size);
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, { width, height: LINES * LINE });
    if (!context || length === 0) {
      return;
    }
    const fill = (style: string, at: number, size: number, top = 0, height = LINE - 4): void => {
      context.fillStyle = colour(style);
      for (let line = Math.floor(at / perLine); size > 0 && line * perLine < at + size; line++) {
        const [left, right] = [Math.max(at - line * perLine, 0), Math.min(at + size - line * perLine, perLine)];
        context.fillRect(GUTTER + left / perPixel, line * LINE + top, Math.max((right - left) / perPixel, 1), height);
      }
    };
    spans.forEach((span) => fill("line", span.at, span.end - span.start, LINE / 2 - 3, 2));
    for (const { block, at, size } of placed) {
      fill("unused", at, size);
      let offset = 0;
      for (const [style, part] of block.parts) {
        fill(style, at + offset, Math.min(part, size - offset));
        offset += part;
      }
      if (size > 6 * perPixel) {
        fill("page", at + size - perPixel, perPixel);
      }
    }
    if (current) {
      fill("text", current.at, current.size, LINE - 4, 2);
    }
    context.fillStyle = colour("muted");
    context.font = "12px ui-monospace, monospace";
    for (let line = 0; line < LINES; line++) {
      const span = spans.findLast((each) => each.at <= line * perLine) ?? spans[0];
      const address = Math.min(span.start + line * perLine - span.at, span.end);
      context.fillText(`0x${(Math.floor(address / 4096) * 4096).toString(16)}`, 0, line * LINE + 14);
    }
  }, [placed, width, colour, current]);
  const step = (event: KeyboardEvent): void => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && placed.length > 0) {
      setPointed(placed.at(((current ? placed.indexOf(current) : -1) + by) % placed.length)?.at ?? -1);
    }
  };
  return (
    <div ref={box} class="map">
      <canvas
        ref={canvas}
        role="img"
        tabIndex={0}
        aria-label="Regions by address. The arrow keys go through them."
        onKeyDown={step}
        onMouseLeave={() => setPointed(-1)}
        onMouseMove={(event) =>
          setPointed(
            event.offsetX < GUTTER
              ? -1
              : Math.floor(event.offsetY / LINE) * perLine + (event.offsetX - GUTTER) * perPixel,
          )
        }
      />
      <p class="readout" role="status">
        {current?.block.text ?? (
          <span class="muted">A line is {bytes(perLine)}. Point at a region for its figures.</span>
        )}
      </p>
    </div>
  );
}
