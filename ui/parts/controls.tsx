// Controls whose value is a part of the URL.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { adjust, go, hrefOf, useUrl, type State } from "../url";

export function Link({
  to,
  current,
  title,
  untabbed,
  children,
}: {
  to: State;
  current?: boolean;
  title?: string;
  untabbed?: boolean;
  children: ComponentChildren;
}): VNode {
  // A table has many, so they do not each follow the address, and look at it when they are reached.
  const renew = (event: Event): void => (event.currentTarget as Element).setAttribute("href", hrefOf(to));
  return (
    <a
      href={hrefOf(to)}
      title={title}
      aria-current={current ? "page" : undefined}
      tabIndex={untabbed ? -1 : undefined}
      onPointerDown={renew}
      onFocus={renew}
      onClick={renew}
    >
      {children}
    </a>
  );
}

/** `also` is changed with it. */
export function Select({
  name,
  label,
  options,
  value,
  also,
}: {
  name: string;
  label: string;
  options: [string, string][];
  value?: string;
  also?: State;
}): VNode {
  const url = useUrl();
  const chosen = value ?? url[name] ?? "";
  const all = options.some(([each]) => each === chosen) ? options : [...options, [chosen, chosen]];
  return (
    <label>
      {label}
      <select name={name} value={chosen} onChange={(event) => go({ ...also, [name]: event.currentTarget.value })}>
        {all.map(([each, title]) => (
          <option key={each} value={each}>
            {title}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Check({ name, label, also }: { name: string; label: string; also?: State }): VNode {
  const isOn = Boolean(useUrl()[name]);
  return (
    <label>
      <input type="checkbox" name={name} checked={isOn} onChange={() => go({ ...also, [name]: isOn ? "" : "1" })} />
      {label}
    </label>
  );
}

/** It counts as it is typed. */
export function Search({ name, hint }: { name: string; hint: string }): VNode {
  return (
    <input
      type="search"
      name={name}
      placeholder={hint}
      aria-label={hint}
      value={useUrl()[name] ?? ""}
      onInput={(event) => adjust({ [name]: event.currentTarget.value })}
    />
  );
}

/** It counts on Enter, or when it is left. */
export function Entry({
  name,
  label,
  hint,
  size,
  also,
  search,
}: {
  name: string;
  label: string;
  hint?: string;
  size: number;
  also?: State;
  search?: boolean;
}): VNode {
  const value = useUrl()[name] ?? "";
  const [typed, setTyped] = useState(value);
  useLayoutEffect(() => setTyped(value), [value]);
  return (
    <label>
      {label}
      <input
        type="text"
        class={search ? "search" : ""}
        name={name}
        placeholder={hint}
        size={size}
        value={typed}
        spellcheck={false}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={(event) => go({ ...also, [name]: event.currentTarget.value.trim() })}
      />
    </label>
  );
}

/** Each is the name of a colour in the style sheet, and its meaning. */
export function Legend({ items }: { items: [string, string][] }): VNode {
  return (
    <span class="legend">
      {items.map(([colour, label]) => (
        <span key={colour}>
          <i class={colour} style={{ backgroundColor: `var(--${colour})` }} />
          {label}
        </span>
      ))}
    </span>
  );
}
