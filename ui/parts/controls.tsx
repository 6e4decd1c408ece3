// Controls whose value is a part of the URL.
import { createContext, type ComponentChildren, type VNode } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { adjust, go, hrefOf, useUrl, type State } from "../url";

/** Whether there is anything to show after these changes. A link or a control that leads nowhere is not offered. */
export type Reach = (to: State) => boolean;

export const Reachable = createContext<Reach>(() => true);

export function useOffered(name: string): boolean {
  return useContext(Reachable)({ [name]: "1" });
}

interface LinkProps {
  to: State;
  current?: boolean;
  title?: string;
  untabbed?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, title, untabbed, children }: LinkProps): VNode {
  // A table has many, so they do not each follow the address, and look at it when they are reached.
  const renew = (event: Event): void => (event.currentTarget as Element).setAttribute("href", hrefOf(to));
  return !useContext(Reachable)(to) ? (
    <span title={title}>{children}</span>
  ) : (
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

/** A link that stands by itself, and is left out if it leads nowhere. */
export function Onward({ to, children }: LinkProps): VNode | null {
  return useContext(Reachable)(to) ? <Link to={to}>{children} →</Link> : null;
}

/** A pane that scrolls, also by keyboard. */
export function Page({ columns, children }: { columns?: boolean; children: ComponentChildren }): VNode {
  return (
    <div class={columns ? "page columns" : "page"} tabIndex={0}>
      {children}
    </div>
  );
}

interface SelectProps {
  name: string;
  label: string;
  options: [string, string][];
  value?: string;
}

export function Select({ name, label, options, value }: SelectProps): VNode | null {
  const url = useUrl();
  const reach = useContext(Reachable);
  const chosen = value ?? url[name] ?? "";
  const all = options.some(([each]) => each === chosen) ? options : [...options, [chosen, chosen]];
  return !options.every(([each]) => reach({ [name]: each })) ? null : (
    <label>
      {label}
      <select name={name} value={chosen} onChange={(event) => go({ [name]: event.currentTarget.value })}>
        {all.map(([each, title]) => (
          <option key={each} value={each}>
            {title}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Check({ name, label }: { name: string; label: string }): VNode | null {
  const isOn = Boolean(useUrl()[name]);
  return !useOffered(name) ? null : (
    <label>
      <input type="checkbox" name={name} checked={isOn} onChange={() => go({ [name]: isOn ? "" : "1" })} />
      {label}
    </label>
  );
}

/** It counts as it is typed. */
export function Search({ name, hint, label = hint }: { name: string; hint: string; label?: string }): VNode | null {
  const value = useUrl()[name] ?? "";
  return !useOffered(name) ? null : (
    <input
      type="search"
      name={name}
      placeholder={hint}
      aria-label={label}
      value={value}
      onInput={(event) => adjust({ [name]: event.currentTarget.value })}
    />
  );
}

interface EntryProps {
  name: string;
  label: string;
  hint?: string;
  unit?: string;
  size: number;
  search?: boolean;
}

/** It counts on Enter, or when it is left. */
export function Entry({ name, label, hint, unit, size, search }: EntryProps): VNode | null {
  const value = useUrl()[name] ?? "";
  const [typed, setTyped] = useState(value);
  useLayoutEffect(() => setTyped(value), [value]);
  return !useOffered(name) ? null : (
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
        onChange={(event) => go({ [name]: event.currentTarget.value.trim() })}
      />
      {unit}
    </label>
  );
}

/** Something that is chosen and has no control of its own. */
export function Chip({ remove, children }: { remove: State; children: string }): VNode {
  return (
    <button class="chip" title="Remove" aria-label={`Remove: ${children}`} onClick={() => go(remove)}>
      {children} ×
    </button>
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
