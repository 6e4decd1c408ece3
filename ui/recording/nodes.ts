import { itemsOf } from "../url";
import type { Named } from "./names";
import type { Change } from "./selection";

export interface Found {
  /** Of the stacks that have a match. */
  total: number;
  count: number;
  has_more: boolean;
  /** The match that is shown, and its node. */
  index: number;
  id: string;
}

/** A flame graph or a call tree as its route sends it. */
export interface Packed {
  functions: Named[];
  nodes: [number, number, number, number, number, number, number, number, string, number][];
  /** Empty without a baseline. */
  changes: Change[];
  found: Found | null;
  cut: boolean;
  /** Of a flame graph: how many nodes lead to the one that fills the width. */
  focus: number;
}

export interface Node {
  parent?: Node;
  children: Node[];
  depth: number;
  /** Nothing at the root, and where frames are collapsed. */
  named?: Named;
  category: number;
  total: number;
  self: number;
  inlined: number;
  baseTotal: number;
  baseSelf: number;
  change?: Change;
  id: string;
  /** Including those that were not sent. */
  childCount: number;
  /** The frames that it stands for. */
  collapsed?: Node[];
  /** What it was before any frames were collapsed. */
  whole?: Node;
}

/** Each after its parent. */
export function unpack({ functions, nodes, changes }: Packed): Node[] {
  const all: Node[] = [];
  for (const [above, place, category, total, self, inlined, baseTotal, baseSelf, id, childCount] of nodes) {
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
  for (let at = node?.whole ?? node; at?.named; at = at.parent) {
    keys.push(at.named.key);
  }
  return keys.reverse().join(".");
}

const FEWEST_COLLAPSED = 3;
const LEAST_PASSED_ON = 0.99;

/** The frames from this one on that each pass nearly all on to the next, and are all the user's or all not. */
function trunkFrom(first: Node, mustShow: (node: Node) => boolean): Node[] {
  const passesOn = (next: Node): boolean =>
    next.total >= LEAST_PASSED_ON * first.total && next.baseTotal >= LEAST_PASSED_ON * first.baseTotal;
  const trunk = [first];
  for (let last = first; last.named && !(last !== first && mustShow(last));) {
    const next = last.children.find(passesOn);
    if (!next || (next.category === 0) !== (first.category === 0)) {
      break;
    }
    trunk.push((last = next));
  }
  return trunk;
}

/** A copy, in the same order, in which one node stands for the middle of each long trunk below the focus. */
export function withTrunksCollapsed(packed: Packed, unfolded: string | undefined): Node[] {
  const nodes = unpack(packed);
  const toMatch = new Set<Node>();
  for (let at = nodes.find((node) => node.id === packed.found?.id); at; at = at.parent) {
    toMatch.add(at);
  }
  const mustShow = (node: Node): boolean =>
    Boolean(node.named?.found) ||
    (node.named?.kind === "marker" && node.named.name !== "[inlined or tail calls]") ||
    node.children.some((child) => toMatch.has(child) && child.total < LEAST_PASSED_ON * node.total);
  const copies = new Map<Node | undefined, Node>();
  const inside = new Set<Node>();
  const standsUnder = new Map<Node, Node>();
  const middles = new Map<Node, Node[]>();
  for (const node of nodes) {
    const parent = copies.get(standsUnder.get(node) ?? node.parent);
    if ((node.parent && !parent) || (parent?.collapsed && !standsUnder.has(node))) {
      continue;
    }
    const collapsed = middles.get(node);
    const copy: Node = { ...node, whole: node, parent, children: [], depth: parent ? parent.depth + 1 : 0 };
    if (collapsed) {
      const sum = (part: "self" | "baseSelf"): number => collapsed.reduce((all, each) => all + each[part], 0);
      Object.assign(copy, { collapsed, named: undefined, self: sum("self"), baseSelf: sum("baseSelf"), inlined: 0 });
    } else if (node.depth >= (packed.focus ?? 0) && !inside.has(node)) {
      const trunk = trunkFrom(node, mustShow);
      trunk.slice(0, -1).forEach((each) => inside.add(each));
      if (trunk.length - 2 >= FEWEST_COLLAPSED && !itemsOf(unfolded).includes(trunk[1].id)) {
        middles.set(trunk[1], trunk.slice(1, -1));
        standsUnder.set(trunk[trunk.length - 1], trunk[1]);
      }
    }
    parent?.children.push(copy);
    copies.set(node, copy);
  }
  return [...copies.values()];
}
