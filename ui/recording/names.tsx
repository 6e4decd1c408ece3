// How a function is named wherever it stands.
import type { VNode } from "preact";
import { clipped, signed } from "../format";
import { Link } from "../parts/controls";
import { useSelection, type Change } from "./selection";

export interface Named {
  key: string;
  name: string;
  module: string;
  kind: string;
  found?: boolean;
}

/** In the order of the routes' numbers. */
export const CATEGORIES = ["user", "framework", "gc", "jit", "native", "packages", "runtime", "clrscope"];

const LONGEST_NAME = 140;

export function isNative(named: Named): boolean {
  return named.kind === "native" || named.kind === "nameless";
}

/** `inlined` is the part of its weight in which it has no frame of its own. */
export function FunctionName({
  named,
  inlined = 0,
  inRow,
}: {
  named: Named;
  inlined?: number;
  inRow?: boolean;
}): VNode {
  const text = clipped(named.name, LONGEST_NAME);
  const name = named.found ? <mark>{text}</mark> : text;
  return (
    <span class="name">
      <Link
        to={{ view: "function", key: named.key, metric: useSelection().metric }}
        title={named.name}
        untabbed={inRow}
      >
        {name}
      </Link>
      {inlined > 0 && <span class="tag">{inlined < 1 ? "partly inlined" : "inlined"}</span>}
      {isNative(named) && <span class="tag">native</span>}
    </span>
  );
}

export function changeText([amount, error, , moved]: Change, format: (amount: number) => string): string {
  const inlining = moved === 0 ? "" : `, ${signed(moved, format)} moved`;
  return signed(amount, format) + (error > 0 ? ` ± ${format(error)}` : "") + inlining;
}

export function ChangeText({ change }: { change: Change }): VNode {
  const [amount, , strength] = change;
  return (
    <span class={strength === 0 ? "muted" : amount > 0 ? "grew" : "shrank"} data-value={amount}>
      {changeText(change, useSelection().format)}
    </span>
  );
}
