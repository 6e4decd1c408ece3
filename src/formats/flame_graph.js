// Draws the flame graph of `clrscope export --format html`. Names come from the profiled program,
// so they reach the page through textContent alone.

/**
 * @typedef {[name: string, module: string, inlinedHere: string[]]} FunctionRow
 * @typedef {{title: string, total: number, unit: string, notes: string[],
 *            functions: FunctionRow[], frames: number[]}} Page
 * @typedef {{row: FunctionRow, style: string, total: number, self: number, depth: number,
 *            parent: FlameNode | null, children: FlameNode[], matches: boolean}} FlameNode
 */

const CATEGORIES = ["user", "framework", "gc", "jit", "native"];
const ROW_HEIGHT = 18;
const NARROWEST_DRAWN = 0.7;
const NARROWEST_LABELLED = 24;
const MOST_INLINED_LISTED = 8;

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Frames come in depth-first order, five numbers each.
 * @param {Page} page
 * @returns {FlameNode[]} the root first, and parents before their children
 */
function buildNodes(page) {
  /** @type {FlameNode} */
  const root = {
    row: ["all", "", []], style: "all", total: page.total, self: 0, depth: 0,
    parent: null, children: [], matches: false,
  };
  const nodes = [root];
  const path = [root];
  for (let at = 0; at < page.frames.length; at += 5) {
    const [depth, number, style, total, self] = page.frames.slice(at, at + 5);
    const parent = path[depth - 1];
    /** @type {FlameNode} */
    const node = {
      row: page.functions[number], style: CATEGORIES[style >> 1] + (style & 1 ? " inlined" : ""),
      total, self, depth, parent, children: [], matches: false,
    };
    parent.children.push(node);
    path[depth] = node;
    nodes.push(node);
  }
  for (const node of nodes) {
    node.children.sort((one, other) => other.total - one.total);
  }
  return nodes;
}

/** @type {Page} */
const page = JSON.parse(element("data").textContent ?? "");
const nodes = buildNodes(page);
const graph = element("graph");
const search = /** @type {HTMLInputElement} */ (element("search"));
/** @type {WeakMap<EventTarget, FlameNode>} */
const nodeOf = new WeakMap();
let zoomed = nodes[0];

/** @param {number} weight in the page's unit */
function amount(weight) {
  const bytes = page.unit === "bytes";
  const [large, medium] = bytes ? ["GB", "MB"] : ["s", "ms"];
  const text = page.unit === "count" ? weight.toLocaleString("en")
    : weight >= 1e9 ? `${(weight / 1e9).toFixed(2)} ${large}`
      : weight >= 1e5 ? `${(weight / 1e6).toFixed(1)} ${medium}`
        : `${(weight / 1e3).toFixed(1)} ${bytes ? "kB" : "\u00b5s"}`;
  return `${text} (${(100 * weight / (page.total || 1)).toFixed(1)}%)`;
}

/**
 * A narrow frame keeps the end of its name, which says more than its namespace.
 * @param {string} name
 * @param {number} width
 */
function label(name, width) {
  let start = 0;
  let depth = 0;
  const dots = [];
  for (let at = 0; at < name.length && !name.includes("!?"); at++) {
    depth += Number("<(".includes(name[at])) - Number(">)".includes(name[at]));
    if (name[at] === "." && depth === 0) {
      dots.push(at + 1);
    }
  }
  while (dots.length > 1 && (name.length - start) * 6.6 > width) {
    start = dots.shift() ?? 0;
  }
  return name.slice(start);
}

/**
 * @param {FlameNode} node
 * @param {number} left
 * @param {number} width
 */
function box(node, left, width) {
  const div = document.createElement("div");
  div.className = `frame ${node.style}${node.matches ? " match" : ""}`;
  div.classList.toggle("above", node.depth < zoomed.depth);
  div.style.cssText = `left:${left}px;width:${width}px;top:${node.depth * ROW_HEIGHT}px`;
  div.textContent = width >= NARROWEST_LABELLED ? label(node.row[0], width) : "";
  nodeOf.set(div, node);
  return div;
}

function draw() {
  const width = graph.clientWidth;
  const scale = width / (zoomed.total || 1);
  const boxes = document.createDocumentFragment();
  for (let above = zoomed.parent; above; above = above.parent) {
    boxes.append(box(above, 0, width));
  }
  let deepest = 0;
  const pending = [{ node: zoomed, left: 0 }];
  for (let item = pending.pop(); item; item = pending.pop()) {
    boxes.append(box(item.node, item.left, item.node.total * scale));
    deepest = Math.max(deepest, item.node.depth);
    let left = item.left;
    for (const child of item.node.children) {
      if (child.total * scale < NARROWEST_DRAWN) {
        break;
      }
      pending.push({ node: child, left });
      left += child.total * scale;
    }
  }
  graph.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
  graph.replaceChildren(boxes);
}

/** @param {FlameNode} node */
function describe(node) {
  const [name, module, inlinedHere] = node.row;
  const more = inlinedHere.length - MOST_INLINED_LISTED;
  element("name").textContent = name + (node.style.includes("inlined") ? " (inlined)" : "");
  element("details").textContent =
    `total ${amount(node.total)}, self ${amount(node.self)}${module ? `, in ${module}` : ""}`;
  element("inlined").textContent = inlinedHere.length === 0 ? "" :
    `inlined here: ${inlinedHere.slice(0, MOST_INLINED_LISTED).join("; ")}` +
    (more > 0 ? ` and ${more} more` : "");
}

/**
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  if (query.length > 2 && query.startsWith("/") && query.endsWith("/")) {
    const pattern = new RegExp(query.slice(1, -1), "i");
    return (name) => pattern.test(name);
  }
  const text = query.toLowerCase();
  return (name) => text !== "" && name.toLowerCase().includes(text);
}

/** @param {(name: string) => boolean} fits */
function mark(fits) {
  const rows = new Set(page.functions.filter((row) => fits(row[0])));
  const covered = new Set();
  let total = 0;
  for (const node of nodes) {
    node.matches = rows.has(node.row);
    if (covered.has(node.parent)) {
      covered.add(node);
    } else if (node.matches) {
      covered.add(node);
      total += node.total;
    }
  }
  const hosts = page.functions.filter((row) => row[2].some(fits)).map((row) => row[0]);
  const inlined = hosts.length === 0 ? "" : `; inlined without a frame in ${hosts[0]}` +
    (hosts.length > 1 ? ` and ${hosts.length - 1} more` : "");
  return `matched ${amount(total)}${inlined}`;
}

function runSearch() {
  try {
    const summary = mark(matcher(search.value));
    element("matched").textContent = search.value === "" ? "" : summary;
  } catch {
    element("matched").textContent = "not a valid pattern";
  }
  draw();
}

/** @param {FlameNode} node */
function zoom(node) {
  zoomed = node;
  draw();
}

/**
 * @param {string} type
 * @param {(node: FlameNode) => void} act
 */
function onFrame(type, act) {
  graph.addEventListener(type, (event) => {
    const node = event.target && nodeOf.get(event.target);
    if (node) {
      act(node);
    }
  });
}

document.title = page.title;
element("title").textContent = page.title;
for (const note of page.notes) {
  element("notes").appendChild(document.createElement("li")).textContent = note;
}
onFrame("click", zoom);
onFrame("mouseover", describe);
search.addEventListener("input", runSearch);
element("reset").addEventListener("click", () => zoom(nodes[0]));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    search.value = "";
    zoomed = nodes[0];
    runSearch();
  } else if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
});
// Unlike the window's resize event, this also sees a scroll bar come and go.
let drawnWidth = -1;
new ResizeObserver(() => {
  if (graph.clientWidth !== drawnWidth) {
    drawnWidth = graph.clientWidth;
    draw();
  }
}).observe(graph);
draw();
