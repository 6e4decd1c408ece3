import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { countBusy } from "./busy";
import { editor } from "./editor";
import type { State } from "./url";

export interface Answer<T> {
  /** The last one, while the next is on its way. */
  data?: T;
  error?: string;
  pending: boolean;
}

/** For a live process: how often each part ("recording", "heap", "dump") has been read anew. */
export const Editions = createContext<Record<string, number>>({});

// They would reorder the text around a name.
const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g;

export function parsed<T>(text: string): T {
  return JSON.parse(text.replace(DIRECTION_MARKS, (mark) => `\\\\u${mark.charCodeAt(0).toString(16)}`) || "{}");
}

type Source = (route: string, parameters: State) => Promise<unknown>;

async function askServer(route: string, parameters: State): Promise<{ status: number; text: string }> {
  const response = await fetch(`api/${route}`, { method: "POST", body: new Blob([JSON.stringify(parameters)]) });
  return { status: response.status, text: await response.text() };
}

let source: Source = async (route, parameters) => {
  let response: { status: number; text: string };
  try {
    response = await (editor?.ask ?? askServer)(route, parameters);
  } catch {
    throw new Error("clrscope no longer answers. Start `clrscope view` again, and open the address that it prints.");
  }
  const answer = parsed<{ error?: string }>(response.text);
  if (response.status !== 200) {
    throw new Error(answer.error ?? `clrscope answered with status ${response.status}.`);
  }
  return answer;
};

/** For a page that has no server. */
export function answerFrom(other: Source): void {
  source = other;
}

export function call<T>(route: string, parameters: State = {}): Promise<T> {
  return source(route, parameters) as Promise<T>;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Asks again when the parameters change, one request at a time. A null route asks nothing. */
export function useAnswer<T>(route: string | null, parameters: State = {}): Answer<T> {
  const edition = useContext(Editions)[route?.split("/")[0] ?? ""];
  const question = JSON.stringify([route, Object.entries(parameters).filter(([, value]) => value)]);
  const key = `${edition} ${question}`;
  const [last, setLast] = useState<{ key?: string; question?: string; data?: T; error?: string }>({});
  const isAsking = useRef(false);
  useLayoutEffect(() => {
    if (route === null || last.key === key) {
      return;
    }
    countBusy(1);
    if (!isAsking.current) {
      isAsking.current = true;
      void call<T>(route, parameters)
        .then(
          (data) => ({ data }),
          (error) => ({ error: messageOf(error) }),
        )
        .then((result) => {
          isAsking.current = false;
          setLast({ key, question, ...result });
        });
    }
    return () => countBusy(-1);
  }, [key, last]);
  const pending = route !== null && last.question !== question;
  return route === null ? { pending } : { data: last.data, error: pending ? undefined : last.error, pending };
}
