// The browser restores only the window's scroll position, and here it is the panes that scroll. Their positions are
// kept in the tab's storage under an id of the history entry, as browsers limit how often an entry may be changed.
import { whenShown } from "./busy";

let entry = "";
let isRestoring = false;

function panes(): Element[] {
  return [...document.querySelectorAll("main, .page, .flame, .flows")];
}

// A browser may deny the storage to a file, or to every site.
function storage(): Storage | undefined {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

export function leaveEntry(): void {
  if (!isRestoring) {
    storage()?.setItem(entry, JSON.stringify(panes().map((pane) => [pane.scrollLeft, pane.scrollTop])));
  }
}

export function enterEntry(isAboutAnotherThing: boolean): void {
  entry = history.state?.entry ?? `scroll ${Math.random()}`;
  history.replaceState({ entry }, "");
  const stored = storage()?.getItem(entry);
  const restore = (): void => {
    const positions: [number, number][] = JSON.parse(stored ?? "[]");
    panes().forEach((pane, index) => pane.scrollTo(...(positions[index] ?? [0, 0])));
    isRestoring = false;
  };
  isRestoring = Boolean(stored);
  whenShown(stored ? restore : undefined);
  if (!stored && isAboutAnotherThing) {
    restore();
  }
}
