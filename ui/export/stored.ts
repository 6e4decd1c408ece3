// The answers that src/serve/page_export.cpp has put into the file.
import type { Named } from "../recording/names";
import type { Packed } from "../recording/nodes";
import { FILTER, OF_BASELINE, ofTables, pick, without, type State } from "../url";
import { flameOf, treeOf } from "./stored_trees";

// An error that is a number is a margin of error, in a good answer.
export type Entry = [route: string, parameters: State, answer: { error?: string | number }];

// prettier-ignore
const NEED_THE_RECORDING = [
  ...FILTER.filter((name) => name !== "endpoint"), ...OF_BASELINE,
  "physical", "group", "fold", "transforms", "base", "scale", "start", "end", "whole", "index", "columns", "type",
];
// The page does what these ask for.
const DONE_HERE = ["search", "match", "focus", "opened", "closed", "edition"];
const LEFT_OUT = "This file leaves that out. Open the recording with `clrscope view`.";

function keyOf(route: string, parameters: State): string {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return JSON.stringify([route, given.toSorted(([one], [other]) => one.localeCompare(other))]);
}

export class Stored {
  private readonly answers = new Map<string, Entry[2]>();
  /** The key of each function that has its own view, by its metric and its key or name. */
  private readonly functions = new Map<string, string>();
  private readonly endpoints = new Set<string | undefined>();

  constructor(entries: Entry[]) {
    for (const [route, parameters, answer] of entries) {
      this.answers.set(keyOf(route, parameters), answer);
      this.endpoints.add(parameters.endpoint);
      if (route === "recording/function" && parameters.key) {
        for (const name of [parameters.key, (answer as Named).name]) {
          this.functions.set(`${parameters.metric} ${name}`, parameters.key);
        }
      }
    }
  }

  /** `metric` is that of the place at which a link stands. */
  holds(to: State, metric?: string): boolean {
    return (
      !NEED_THE_RECORDING.some((name) => to[name]) &&
      (!to.endpoint || this.endpoints.has(to.endpoint)) &&
      (to.view !== "function" || this.functions.has(`${to.metric ?? metric} ${to.key ?? to.name}`))
    );
  }

  answer(route: string, asked: State): unknown {
    const parameters = without(asked, ...DONE_HERE, ...Object.keys(ofTables(asked)));
    switch (route) {
      case "recording/flame":
        return flameOf(this.find(route, parameters) as Packed, asked);
      case "recording/tree":
        return treeOf(this.find("recording/flame", parameters) as Packed, asked);
      case "recording/series":
      case "recording/threads":
        return this.find(route, without(parameters, "series", "steps", "limit"));
      case "recording/function": {
        const key = this.functions.get(`${asked.metric} ${asked.key ?? asked.name}`);
        return this.find(route, { ...pick(parameters, "metric", ...NEED_THE_RECORDING), key });
      }
      default:
        return this.find(route, parameters);
    }
  }

  private find(route: string, parameters: State): unknown {
    const answer = this.answers.get(keyOf(route, parameters)) ?? { error: LEFT_OUT };
    if (typeof answer.error === "string") {
      throw new Error(answer.error);
    }
    return answer;
  }
}
