// The answers that src/serve/page_export.cpp has put into the file.
import type { Named } from "../recording/names";
import type { Packed } from "../recording/nodes";
import { FILTER, OF_BASELINE, ofTables, pick, without, type State } from "../url";
import { flameOf, treeOf } from "./stored_trees";

export type Entry = [route: string, parameters: State, answer: unknown, failure?: string];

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
  private readonly answers = new Map<string, unknown>();
  private readonly failures = new Map<string, string>();
  /** The key of each function that has its own view, by its metric and its key or name. */
  private readonly functions = new Map<string, string>();
  private readonly endpoints = new Set<string | undefined>();

  constructor(entries: Entry[]) {
    for (const [route, parameters, answer, failure] of entries) {
      this.endpoints.add(parameters.endpoint);
      if (failure !== undefined) {
        this.failures.set(keyOf(route, parameters), failure);
        continue;
      }
      this.answers.set(keyOf(route, parameters), answer);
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
    const key = keyOf(route, parameters);
    if (!this.answers.has(key)) {
      throw new Error(this.failures.get(key) ?? LEFT_OUT);
    }
    return this.answers.get(key);
  }
}
