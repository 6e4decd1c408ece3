import type { Named } from "./names";
import type { Change } from "./selection";

/** A flame graph or a call tree as its route sends it. */
export interface Packed {
  functions: Named[];
  nodes: [number, number, number, number, number, number, number, number, string?, number?][];
  /** Empty without a baseline. */
  changes: Change[];
  found: number | null;
}

export interface Node {
  parent?: Node;
  children: Node[];
  depth: number;
  /** Nothing at the root. */
  named?: Named;
  category: number;
  total: number;
  self: number;
  inlined: number;
  baseTotal: number;
  baseSelf: number;
  change?: Change;
  /** Of a call tree's row. */
  id: string;
  childCount: number;
}

/** Each after its parent. */
export function unpack({ functions, nodes, changes }: Packed): Node[] {
  const all: Node[] = [];
  for (const [above, place, category, total, self, inlined, baseTotal, baseSelf, id = "", childCount = 0] of nodes) {
    const parent = all[above] as Node | undefined;
    const node: Node = {
      parent,
      children: [],
      depth: parent ? parent.depth + 1 : 0,
      named: functions[place],
      category,
      total,
      self,
      inlined,
      baseTotal,
      baseSelf,
      change: changes[all.length],
      id,
      childCount,
    };
    parent?.children.push(node);
    all.push(node);
  }
  return all;
}

export function pathOf(node: Node | undefined): string {
  const keys = [];
  for (let at = node; at?.named; at = at.parent) {
    keys.push(at.named.key);
  }
  return keys.reverse().join(".");
}
