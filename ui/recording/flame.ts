// Where the frames of a flame graph are, and how they are painted.
import { shortMethod } from "../format";
import { CATEGORIES } from "./names";
import type { Node } from "./nodes";

export const ROW = 19;
const LETTER = 6.7;

export interface Frame {
  node: Node;
  /** As parts of the whole width. */
  left: number;
  width: number;
  /** The callees that are too narrow to be sent. Left bare they would look like its own weight. */
  unsent: { left: number; width: number };
}

/** By depth, from left to right. The first `focus` nodes lead to the one that fills the width. */
export function layOut(nodes: Node[], focus: number, byBaseline: boolean): Frame[][] {
  const weight = (node: Node): number => (byBaseline ? node.baseTotal : node.total);
  const whole = weight(nodes[focus]);
  const frameOf = (node: Node, left: number): Frame => {
    const sent = node.children.reduce((sum, child) => sum + weight(child), 0);
    const unsent = weight(node) - sent - (byBaseline ? node.baseSelf : node.self);
    return { node, left, width: weight(node) / whole, unsent: { left: left + sent / whole, width: unsent / whole } };
  };
  const rows = nodes.slice(0, focus + 1).map((node) => [{ node, left: 0, width: 1, unsent: { left: 0, width: 0 } }]);
  rows[focus] = whole > 0 ? [frameOf(nodes[focus], 0)] : rows[focus];
  for (let row = rows[focus]; whole > 0 && row.length > 0; rows.push(row)) {
    row = row.flatMap(({ node, left }) =>
      node.children.filter(weight).map((child) => {
        const frame = frameOf(child, left);
        left += frame.width;
        return frame;
      }),
    );
  }
  return rows.filter((row) => row.length > 0);
}

export interface Painting {
  rows: Frame[][];
  focus: number;
  top: number;
  width: number;
  height: number;
  current?: Frame;
  searches: boolean;
  colour: (name: string) => string;
}

function fillOf({ node }: Frame): [string, number] {
  if (node.change) {
    const [, , strength] = node.change;
    return strength === 0 ? ["same", 1] : [strength > 0 ? "more" : "less", 0.3 + 0.7 * Math.abs(strength)];
  }
  if (!node.named || (node.named.kind === "marker" && !/^\[(gc|jit)\]/.test(node.named.name))) {
    return [node.named?.name === "[truncated]" ? "more" : node.named?.name.startsWith("[type]") ? "type" : "same", 1];
  }
  // Neighbours differ a little, and a function always looks the same.
  return [CATEGORIES[node.category], 1 - parseInt(node.named.key.slice(-1), 16) / 80];
}

function stripes(context: CanvasRenderingContext2D, colour: string): CanvasPattern | string {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  const pen = tile.getContext("2d");
  if (pen) {
    pen.strokeStyle = colour;
    pen.lineWidth = 2;
    pen.stroke(new Path2D("M-4,4L4,-4M-4,12L12,-4M4,12L12,4"));
  }
  return context.createPattern(tile, "repeat") ?? colour;
}

export function paint(context: CanvasRenderingContext2D, painting: Painting): void {
  const { rows, top, colour } = painting;
  const inlined = stripes(context, colour("page"));
  context.font = "11px ui-monospace, monospace";
  context.textBaseline = "middle";
  for (let depth = Math.floor(top / ROW); depth < rows.length && depth * ROW < top + painting.height; depth++) {
    for (const frame of rows[depth]) {
      const { named, total } = frame.node;
      const [x, y, room] = [frame.left * painting.width, depth * ROW - top, frame.width * painting.width];
      const width = room > 2 ? room - 1 : room;
      const [fill, strength] = named?.found && !frame.node.change ? ["found", 1] : fillOf(frame);
      const fade = depth < painting.focus || (painting.searches && !named?.found) ? 0.5 : 1;
      context.globalAlpha = 0.6;
      context.fillStyle = colour("same");
      context.fillRect(frame.unsent.left * painting.width, y + ROW, frame.unsent.width * painting.width, ROW - 1);
      context.globalAlpha = strength * fade;
      context.fillStyle = colour(fill);
      context.fillRect(x, y, width, ROW - 1);
      if (frame.node.inlined > total / 2) {
        context.globalAlpha = 0.4;
        context.fillStyle = inlined;
        context.fillRect(x, y, width, ROW - 1);
      }
      context.globalAlpha = fade === 1 ? 1 : 0.7;
      const letters = Math.floor((width - 6) / LETTER);
      if (letters >= 3) {
        const whole =
          named?.name ?? (frame.node.collapsed ? `⋯ ${frame.node.collapsed.length} frames collapsed` : "all");
        const name = whole.length <= letters || !named ? whole : shortMethod(whole);
        context.fillStyle = colour("text");
        context.fillText(name.length <= letters ? name : `${name.slice(0, letters - 1)}…`, x + 3, y + ROW / 2);
      }
    }
  }
  if (painting.current) {
    const { left, width, node } = painting.current;
    context.globalAlpha = 1;
    context.strokeStyle = colour("text");
    context.lineWidth = 2;
    context.strokeRect(
      left * painting.width + 1,
      node.depth * ROW - top + 1,
      Math.max(width * painting.width - 3, 1),
      ROW - 3,
    );
  }
}
