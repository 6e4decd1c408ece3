// All that the user has chosen is in the URL's fragment, so that a reload, a link and Back keep it.
import { useLayoutEffect, useState } from "preact/hooks";
import { countBusy } from "./busy";
import { enterEntry, leaveEntry } from "./scroll";

export type State = Record<string, string | undefined>;

export const OF_REQUESTS = ["endpoint", "speed", "trace", "request"];
export const FILTER = ["process", "thread", "from", "to", "test", "region", "label", ...OF_REQUESTS];
export const GROUPING = ["group", "mine", "fold", "transforms"];
export const OF_BASELINE = FILTER.map((name) => `base_${name}`);
const SELECTION = ["metric", "physical", ...FILTER, ...GROUPING, "base", "scale", ...OF_BASELINE];

// These go along to every other view.
const SHARED = [...SELECTION, "baseline", "theme", "paused"];
// These go along between the views in which they mean the same. The rest belong to one view.
const CARRIED: Record<string, string[]> = {
  search: ["flame", "tree", "functions"],
  leaves: ["flame", "tree"],
  trunks: ["flame", "tree"],
};

const SHAPE_OF_TREE = ["leaves", ...SELECTION.filter((name) => name !== "from" && name !== "to")];
const SUBJECT = ["subject", "key", "name", "tid", "query"];
// What no longer means anything once one of these has changed.
const DEPENDS_ON: Record<string, string[]> = {
  thread: ["process"],
  request: ["endpoint", "speed", "trace"],
  trace: ["endpoint"],
  focus: SHAPE_OF_TREE,
  opened: SHAPE_OF_TREE,
  closed: [...SHAPE_OF_TREE, "search", "match"],
  whole: SHAPE_OF_TREE,
  unfolded: SHAPE_OF_TREE,
  match: [...SELECTION, "leaves", "search", "focus"],
  index: SELECTION,
  node: ["root"],
};
const OF_TABLE = /^(.+)_(sort|search|first|rows)$/;

function dependsOn(name: string): string[] {
  const [, table, part] = OF_TABLE.exec(name) ?? [];
  if (part === "first") {
    return [...SELECTION, ...SUBJECT, "search", "reachable", "threads", "baseline", `${table}_sort`, `${table}_search`];
  }
  return part ? SUBJECT : Object.hasOwn(DEPENDS_ON, name) ? DEPENDS_ON[name] : [];
}

// Browsers ignore a page that changes its address more than about ten times a second for long.
const SHORTEST_REST_MS = 120;

const listeners = new Set<() => void>();
let state: State = read(location.hash);
let lastWritten = -Infinity;
let dueWrite: number | undefined;

function read(hash: string): State {
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

function announce(hash: string): void {
  state = read(hash);
  listeners.forEach((listener) => listener());
}

function dropDueWrite(): void {
  countBusy(dueWrite === undefined ? 0 : -1);
  clearTimeout(dueWrite);
  dueWrite = undefined;
}

function write(): void {
  dropDueWrite();
  lastWritten = performance.now();
  history.replaceState(history.state, "", hrefOf({}));
}

function arrive(): void {
  const before = state;
  dropDueWrite();
  announce(location.hash);
  enterEntry(SUBJECT.some((name) => before[name] !== state[name]));
}

addEventListener("hashchange", () => {
  leaveEntry();
  arrive();
});
addEventListener("pagehide", leaveEntry);
enterEntry(false);

export function hrefOf(changes: State): string {
  const isChanged = (name: string): boolean => name in changes && (changes[name] || undefined) !== state[name];
  const goesAlong = (name: string): boolean =>
    SHARED.includes(name) ||
    (Object.hasOwn(CARRIED, name) && [state.view, changes.view].every((view) => CARRIED[name].includes(view ?? "")));
  const kept = Object.entries(state).filter(
    ([name]) => (!("view" in changes) || goesAlong(name)) && !dependsOn(name).some(isChanged),
  );
  const next = Object.entries({ ...Object.fromEntries(kept), ...changes });
  return `#${new URLSearchParams(next.filter((entry): entry is [string, string] => Boolean(entry[1])))}`;
}

/** A step that Back undoes. */
export function go(changes: State): void {
  if (hrefOf(changes) !== hrefOf({})) {
    leaveEntry();
    if (dueWrite !== undefined) {
      write();
    }
    history.pushState(null, "", hrefOf(changes));
    arrive();
  }
}

/** For typing and dragging, which would fill the history. */
export function adjust(changes: State): void {
  announce(hrefOf(changes));
  const rest = lastWritten + SHORTEST_REST_MS - performance.now();
  if (rest <= 0) {
    write();
  } else if (dueWrite === undefined) {
    countBusy(1);
    dueWrite = setTimeout(write, rest);
  }
}

function useFollowed<T>(part: () => T): T {
  const [, show] = useState(part);
  useLayoutEffect(() => {
    const listener = (): void => show(part);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  });
  return part();
}

export function useUrl(): State {
  return useFollowed(() => state);
}

/** For what is slow to draw again. */
export function useUrlPart(name: string): string | undefined {
  return useFollowed(() => state[name]);
}

export function pick(from: State, ...names: string[]): State {
  return Object.fromEntries(names.map((name) => [name, from[name]]));
}

export function without(from: State, ...names: string[]): State {
  return Object.fromEntries(Object.entries(from).filter(([name]) => !names.includes(name)));
}

/** The changes that remove these. */
export function cleared(names: string[]): State {
  return pick({}, ...names);
}

/** The order, the search and the page of these tables, or else of all. */
export function ofTables(from: State, ...tables: string[]): State {
  const isWanted = (table?: string): boolean => table !== undefined && (tables.length === 0 || tables.includes(table));
  return pick(from, ...Object.keys(from).filter((name) => isWanted(OF_TABLE.exec(name)?.[1])));
}

/** A list in the URL has dots between its items. */
export function itemsOf(list: string | undefined): string[] {
  return list ? list.split(".") : [];
}

export function withItem(list: string | undefined, item: string, isIn = true): string {
  return [...itemsOf(list).filter((each) => each !== item), ...(isIn ? [item] : [])].join(".");
}
