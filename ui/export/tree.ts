// The call tree of an exported flame graph, and what the viewer's server would work out from it.
import type { Unit } from "../format";
import type { Named } from "../recording/names";
import type { Node } from "../recording/nodes";

export interface Row extends Named {
  /** The functions that it has inlined without a frame. */
  inlined_here: string[];
}

/** As src/formats/flame_graph.cpp writes it. */
export interface Page {
  title: string;
  total: number;
  unit: Unit;
  /** A frame has at least this part of the width. */
  narrowest: number;
  notes: string[];
  functions: Row[];
  /** In depth-first order, five numbers each. */
  frames: number[];
}

/** Each after its parent, with the heaviest child first. A node's id is its place. */
export function nodesOf({ total: whole, functions, frames }: Page): Node[] {
  const rest = { baseTotal: 0, baseSelf: 0, childCount: 0 };
  const nodes: Node[] = [{ ...rest, id: "0", children: [], depth: 0, category: 0, total: whole, self: 0, inlined: 0 }];
  const path = [nodes[0]];
  for (let at = 0; at < frames.length; at += 5) {
    const [depth, place, style, total, self] = frames.slice(at, at + 5);
    const [parent, named, category, inlined] = [path[depth - 1], functions[place], style >> 1, (style & 1) * total];
    path[depth] = {
      ...rest,
      id: String(nodes.length),
      parent,
      children: [],
      depth,
      named,
      category,
      total,
      self,
      inlined,
    };
    parent.children.push(path[depth]);
    nodes.push(path[depth]);
  }
  nodes.forEach((node) => node.children.sort((one, other) => other.total - one.total));
  return nodes;
}

/** Copies of the nodes that lead to `focus`, and of those under it that are wide enough to draw. */
export function around(focus: Node, narrowest: number): Node[] {
  const copies: Node[] = [];
  const copy = (node: Node, parent?: Node): void => {
    copies.push({ ...node, parent, children: [] });
    parent?.children.push(copies[copies.length - 1]);
  };
  const originals: Node[] = [];
  for (let at: Node | undefined = focus; at; at = at.parent) {
    originals.push(at);
  }
  originals.reverse().forEach((node) => copy(node, copies.at(-1)));
  for (let at = focus.depth; at < originals.length; at++) {
    for (const child of originals[at].children.filter(({ total }) => total > focus.total / narrowest)) {
      originals.push(child);
      copy(child, copies[at]);
    }
  }
  return copies;
}

/** Throws for a pattern that is not valid. */
export function matcher(query: string): (name: string) => boolean {
  if (query.length > 2 && query.startsWith("/") && query.endsWith("/")) {
    const pattern = new RegExp(query.slice(1, -1), "i");
    return (name) => pattern.test(name);
  }
  return (name) => query !== "" && name.toLowerCase().includes(query.toLowerCase());
}

/** Of the stacks that have a function which is found. */
export function weightFound(nodes: Node[]): number {
  const covered = new Set<Node | undefined>();
  let total = 0;
  for (const node of nodes) {
    if (covered.has(node.parent) || node.named?.found) {
      total += covered.has(node.parent) ? 0 : node.total;
      covered.add(node);
    }
  }
  return total;
}
