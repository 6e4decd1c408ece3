// The page of `clrscope export --format html`.
import "../style/base.css";
import "../style/parts.css";
import "../style/views.css";

import { render, type VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { amount, share } from "../format";
import { Legend } from "../parts/controls";
import { layOut } from "../recording/flame";
import { FlameCanvas, KINDS } from "../recording/FlameCanvas";
import type { Node } from "../recording/nodes";
import { Theme, useChosenTheme } from "../theme";
import { around, matcher, nodesOf, weightFound, type Page, type Row } from "./tree";

const MOST_INLINED_LISTED = 8;

const page = JSON.parse(document.getElementById("data")?.textContent ?? "") as Page;
const nodes = nodesOf(page);

function weight(value: number): string {
  return `${amount(page.unit, value)} (${share(value, page.total)})`;
}

function someOf(names: string[], most: number): string {
  return names.slice(0, most).join("; ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

/** Marks the functions that match, and says what they come to. */
function search(query: string): string {
  try {
    const fits = matcher(query);
    page.functions.forEach((row) => (row.found = fits(row.name)));
    const hosts = page.functions.filter((row) => row.inlined_here.some(fits)).map((row) => row.name);
    const inlined = hosts.length > 0 ? `; inlined without a frame in ${someOf(hosts, 1)}` : "";
    return query && `matched ${weight(weightFound(nodes))}${inlined}`;
  } catch {
    return "not a valid pattern";
  }
}

function Readout({ node }: { node: Node }): VNode {
  const row = node.named as Row | undefined;
  return (
    <p class="readout" id="frame" role="status">
      <b>{row?.name ?? "all"}</b>
      {node.inlined > 0 && " (inlined)"}
      <br />
      total {weight(node.total)}, self {weight(node.self)}
      {row?.module && `, in ${row.module}`}
      <br />
      <span class="muted">
        {row?.inlined_here.length ? `inlined here: ${someOf(row.inlined_here, MOST_INLINED_LISTED)}` : "\u00a0"}
      </span>
    </p>
  );
}

function App(): VNode {
  const [focus, setFocus] = useState(nodes[0]);
  const [query, setQuery] = useState("");
  const matched = useMemo(() => search(query), [query]);
  const rows = useMemo(() => layOut(around(focus, page.narrowest), focus.depth, false), [focus, query]);
  useLayoutEffect(
    () =>
      addEventListener("keydown", (event) => {
        const field = document.getElementById("search");
        if (event.key === "Escape") {
          setQuery("");
          setFocus(nodes[0]);
        } else if (event.key === "/" && document.activeElement !== field) {
          event.preventDefault();
          field?.focus();
        }
      }),
    [],
  );
  return (
    <Theme.Provider value={useChosenTheme()}>
      <div class="exported">
        <h1>{page.title}</h1>
        {page.notes.map((note) => (
          <p key={note} class="totals muted">
            {note}
          </p>
        ))}
        <div class="toolbar">
          <input
            id="search"
            type="search"
            placeholder="Search: text or /pattern/"
            aria-label="Search"
            size={30}
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
          />
          <button id="reset" onClick={() => setFocus(nodes[0])}>
            Reset zoom
          </button>
          <span id="matched" role="status">
            {matched}
          </span>
          <span class="spring" />
          <Legend items={KINDS} />
        </div>
        <FlameCanvas
          rows={rows}
          focus={focus.depth}
          searches={query !== ""}
          zoom={({ id }) => setFocus(nodes[Number(id)])}
          readout={(node) => <Readout node={node} />}
        />
      </div>
    </Theme.Provider>
  );
}

document.title = page.title;
render(<App />, document.body.appendChild(document.createElement("div")));
