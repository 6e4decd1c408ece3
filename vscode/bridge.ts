// Runs in the webview before the page, and gives it what ui/editor.tsx expects.
import type { Parameters, Reply } from "./viewer";

export type FromPage = { id: number; route: string; parameters: Parameters } | { file: string; line: number };
export type ToPage = { id: number; reply?: Reply };

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const host = acquireVsCodeApi();
const waiting = new Map<number, (reply?: Reply) => void>();
let count = 0;

addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  waiting.get(data.id)?.(data.reply);
  waiting.delete(data.id);
});

// VS Code takes a link to a fragment for one to an element, and does not change the address.
addEventListener(
  "click",
  (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href^='#']:not(.in-source)") : null;
    if (link) {
      event.preventDefault();
      setTimeout(() => (location.hash = link.getAttribute("href") ?? ""));
    }
  },
  true,
);

history.replaceState(null, "", `#${document.body.dataset.state}`);

Object.assign(globalThis, {
  clrscopeEditor: {
    ask: (route: string, parameters: Parameters): Promise<Reply> =>
      new Promise((resolve, reject) => {
        waiting.set(++count, (reply) => (reply ? resolve(reply) : reject(new Error("no answer"))));
        host.postMessage({ id: count, route, parameters });
      }),
    open: (file: string, line: number): void => host.postMessage({ file, line }),
  },
});
