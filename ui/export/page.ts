// The page of `clrscope export --format page`.
import type { About } from "../about";
import { answerFrom, parsed } from "../api";
import { showApp } from "../App";
import { countBusy } from "../busy";
import { Stored, type Entry } from "./stored";

async function open(): Promise<void> {
  const packed = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Blob([Uint8Array.from(packed, (letter) => letter.charCodeAt(0))]);
  const text = await new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).text();
  const stored = new Stored(parsed<Entry[]>(text));
  answerFrom((route, parameters) => Promise.resolve().then(() => stored.answer(route, parameters)));
  const first = (stored.answer("about", {}) as About).recording?.metrics[0];
  showApp((to) => stored.holds(to, new URLSearchParams(location.hash.slice(1)).get("metric") ?? first));
}

countBusy(1);
void open().finally(() => countBusy(-1));
