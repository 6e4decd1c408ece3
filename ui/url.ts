// All that the user has chosen is in the URL's fragment, so that a reload, a link and Back keep it.
import { useLayoutEffect, useState } from "preact/hooks";

export type State = Record<string, string | undefined>;

// These go along to another view. The rest belong to one.
const SHARED = new Set([
  "metric",
  "process",
  "thread",
  "from",
  "to",
  "group",
  "mine",
  "fold",
  "search",
  "base",
  "base_process",
  "base_thread",
  "base_from",
  "base_to",
  "scale",
  "start",
  "end",
  "theme",
  "paused",
]);

const listeners = new Set<() => void>();
let state: State = read();

function read(): State {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function announce(): void {
  state = read();
  listeners.forEach((listener) => listener());
}
addEventListener("hashchange", announce);

export function hrefOf(changes: State): string {
  const kept = Object.entries(state).filter(([name]) => !("view" in changes) || SHARED.has(name));
  const next = Object.entries({ ...Object.fromEntries(kept), ...changes });
  return `#${new URLSearchParams(next.filter((entry): entry is [string, string] => Boolean(entry[1])))}`;
}

/** A step that Back undoes. */
export function go(changes: State): void {
  if (hrefOf(changes) !== hrefOf({})) {
    history.pushState(null, "", hrefOf(changes));
    announce();
  }
}

/** For typing and dragging, which would fill the history. */
export function adjust(changes: State): void {
  history.replaceState(null, "", hrefOf(changes));
  announce();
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
