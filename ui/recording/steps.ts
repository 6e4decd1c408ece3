import { timeText } from "./selection";

/** Equal parts of a period, in seconds. */
export interface Steps {
  start: number;
  step: number;
  count: number;
}

export function endOf({ start, step, count }: Steps): number {
  return start + count * step;
}

export function stepText({ start, step }: Steps, index: number): string {
  return `from ${[index, index + 1].map((edge) => `${timeText(start + edge * step, step / 10)} s`).join(" to ")}`;
}
