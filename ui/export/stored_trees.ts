// What the server's routes for the flame graph and the call tree work out, from one stored flame graph.
import { unpack, type Found, type Node, type Packed } from "../recording/nodes";
import { itemsOf, type State } from "../url";

const NARROWEST = 1500;
// A row of the call tree is open from the start if it has this part of the whole.
const OPEN_FROM = 5;

interface Tree {
  nodes: Node[];
  functions: Packed["functions"];
  found: Found | null;
  /** The match that is shown, and the nodes above it. */
  toMatch: Node[];
}

function upFrom(node: Node | undefined): Node[] {
  const path = [];
  for (let at = node; at; at = at.parent) {
    path.push(at);
  }
  return path;
}

function outermostMatches(top: Node): Node[] {
  const matches = [];
  for (const pending = [...top.children]; pending.length > 0;) {
    const node = pending.pop() as Node;
    if (node.named?.found) {
      matches.push(node);
    } else {
      pending.push(...node.children);
    }
  }
  return matches.sort((one, other) => other.total - one.total);
}

function searched(stored: Packed, { search, match }: State, topOf: (root: Node) => Node): Tree {
  const text = search?.toLowerCase();
  const functions = stored.functions.map((each) => ({
    ...each,
    found: text ? `${each.name}\n${each.module}`.toLowerCase().includes(text) : false,
  }));
  const nodes = unpack({ ...stored, functions });
  const matches = text ? outermostMatches(topOf(nodes[0])) : [];
  const index = Math.max(Math.min(Number(match ?? 0), matches.length - 1), 0);
  const total = text ? outermostMatches(nodes[0]).reduce((sum, node) => sum + node.total, 0) : 0;
  const found = { total, count: matches.length, has_more: false, index, id: matches[index]?.id ?? "" };
  return { nodes, functions, found: text ? found : null, toMatch: upFrom(matches[index]) };
}

/** Each of `shown` follows its parent. */
function packed(stored: Packed, { nodes, functions, found }: Tree, shown: Node[], focus: number): Packed {
  const rows = new Map(nodes.map((node, index) => [node, stored.nodes[index]]));
  const places = new Map<Node | undefined, number>(shown.map((node, index) => [node, index]));
  const moved = shown.map((node) => rows.get(node)?.with(0, places.get(node.parent) ?? -1));
  return { ...stored, functions, found, focus, nodes: moved as Packed["nodes"] };
}

export function flameOf(stored: Packed, asked: State): Packed {
  const focusIn = (root: Node): Node => {
    let node = root;
    for (const key of itemsOf(asked.focus)) {
      const next = node.children.find((child) => child.named?.key === key);
      if (!next) {
        break;
      }
      node = next;
    }
    return node;
  };
  const tree = searched(stored, asked, focusIn);
  const focus = focusIn(tree.nodes[0]);
  const shown = upFrom(focus).reverse();
  for (let at = focus.depth; at < shown.length; at++) {
    shown.push(
      ...shown[at].children.filter((child) => child.total > focus.total / NARROWEST || tree.toMatch.includes(child)),
    );
  }
  return packed(stored, tree, shown, focus.depth);
}

export function treeOf(stored: Packed, asked: State): Packed {
  const tree = searched(stored, asked, (root) => root);
  const [root] = tree.nodes;
  const [opened, closed] = [asked.opened, asked.closed].map(itemsOf);
  const isOpen = (node: Node): boolean =>
    !closed.includes(node.id) &&
    ((!asked.leaves && node.total > root.total / OPEN_FROM) ||
      opened.includes(node.id) ||
      node.parent?.childCount === 1 ||
      tree.toMatch.includes(node, 1));
  const shown = [];
  for (const pending = [root]; pending.length > 0;) {
    const node = pending.pop() as Node;
    shown.push(node);
    pending.push(...(node === root || isOpen(node) ? node.children.toReversed() : []));
  }
  return packed(stored, tree, shown, 0);
}
