// Changes to the call stacks that are about one function. The URL has them in order, like "focus-KEY.merge-KEY".
import type { VNode } from "preact";
import { shortMethod } from "../format";
import { useShortcuts } from "../Help";
import { Chip, useOffered } from "../parts/controls";
import { go, itemsOf, useUrlPart, withItem, type State } from "../url";
import type { Named } from "./names";
import { useSelection } from "./selection";

const KINDS = [
  { kind: "focus", key: "F", label: "Focus", done: "Focused on", hint: "Keep only this function and what it calls" },
  { kind: "merge", key: "m", label: "Merge", done: "Merged", hint: "Count this function as a part of its callers" },
  { kind: "drop", key: "d", label: "Drop", done: "Dropped", hint: "Leave out the samples that have this function" },
  {
    kind: "recursion",
    key: "r",
    label: "Collapse recursion",
    done: "No recursion in",
    hint: "Show the nested calls of this function as one",
  },
];

/** `then` is changed with it. */
export function TransformButtons({ named, then }: { named: Named; then?: State }): VNode | null {
  const list = useUrlPart("transforms");
  const isOffered = useOffered("transforms");
  const apply = (kind: string) => (): void => go({ ...then, transforms: withItem(list, `${kind}-${named.key}`) });
  useShortcuts(isOffered ? Object.fromEntries(KINDS.map(({ kind, key }) => [key, apply(kind)])) : {});
  return !isOffered ? null : (
    <span class="transforms">
      {KINDS.map(({ kind, key, label, hint }) => (
        <button data-transform={kind} title={`${hint} (${key})`} onClick={apply(kind)}>
          {label}
        </button>
      ))}
    </span>
  );
}

export function TransformChips(): VNode {
  const list = useUrlPart("transforms");
  const known = useSelection().summary?.transforms ?? [];
  return (
    <>
      {itemsOf(list).map((item, index, all) => (
        <Chip remove={{ transforms: withItem(list, item, false) }}>
          {`${KINDS.find(({ kind }) => item.startsWith(kind))?.done ?? item} ${
            known.length === all.length ? shortMethod(known[index].name) : "…"
          }`}
        </Chip>
      ))}
    </>
  );
}
