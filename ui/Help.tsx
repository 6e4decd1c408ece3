import type { RefObject, VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { useAbout } from "./about";

const KEYS = [
  ["[  ]", "The previous and the next view"],
  ["/", "Search"],
  ["n  N", "The next and the previous match; in the search box, Enter and Shift+Enter"],
  ["x", "Clear the selection"],
  ["t", "Light or dark"],
  ["Tab", "The next link, control or picture"],
  ["← → ↑ ↓", "Move in a flame graph, a call tree or a chart, and open and close rows"],
  ["Enter", "Zoom into a frame or a tile; open a row's function"],
  ["f", "Open the function of a frame"],
  ["F  m  d  r", "Focus on that function, merge it, drop its samples, collapse its recursion"],
  ["Backspace  Esc", "Zoom out by one step, and all the way"],
  ["Ctrl+Enter", "Run a query; Esc cancels it"],
  ["Alt+←", "Back, as for any page: all that you choose is in the address"],
];

/** They are off while the user types. */
export function useShortcuts(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const types =
        event.target instanceof Element &&
        event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
      // Many keyboards need AltGr for brackets, which shows as Ctrl and Alt.
      if (!types && !event.metaKey && event.ctrlKey === event.altKey && Object.hasOwn(actions, event.key)) {
        event.preventDefault();
        actions[event.key]();
      }
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}

export function Help({ dialog }: { dialog: RefObject<HTMLDialogElement | null> }): VNode {
  return (
    <dialog ref={dialog} aria-label="Keys">
      <h2>Keys</h2>
      <table>
        <tbody>
          {KEYS.map(([keys, effect]) => (
            <tr key={keys}>
              <td>
                <kbd>{keys}</kbd>
              </td>
              <td>{effect}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <p class="row">
        <button onClick={() => dialog.current?.close()}>Close</button>
        {!useAbout().exported && (
          <a href="licences.txt" target="_blank">
            Licences of the libraries in this page
          </a>
        )}
      </p>
    </dialog>
  );
}
