import type { VNode } from "preact";
import { count } from "../format";

const SHOWN_AT_FIRST = 3;

/** A list inside a cell. */
export function Some<Item>({ items, children }: { items: Item[]; children: (item: Item) => VNode }): VNode {
  return (
    <>
      {items.slice(0, SHOWN_AT_FIRST).map(children)}
      {items.length > SHOWN_AT_FIRST && (
        <details>
          <summary class="muted">and {count(items.length - SHOWN_AT_FIRST)} more</summary>
          {items.slice(SHOWN_AT_FIRST).map(children)}
        </details>
      )}
    </>
  );
}
