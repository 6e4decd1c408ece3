// What a request's time consists of.
import type { VNode } from "preact";
import { seconds } from "../format";
import { Split } from "../parts/Split";

/** By key: a label and a colour. */
export const PARTS: Record<string, [string, string]> = {
  cpu: ["CPU", "running"],
  gc: ["GC", "pause"],
  locks: ["Locks", "locks"],
  queue: ["Thread pool queue", "stalls"],
  connection: ["Database connection", "hue4"],
  sql: ["SQL", "heap"],
  http: ["HTTP", "hue5"],
  redis: ["Redis", "hue1"],
  file: ["Files", "hue3"],
  blocked: ["Blocked", "dead"],
  other: ["Other", "native"],
};

/** In seconds, by key. */
export function TimeSplit({ parts }: { parts: Record<string, number> }): VNode {
  const all = Object.entries(PARTS).map(([key, [label, colour]]) => ({ label, colour, total: parts[key] ?? 0 }));
  return (
    <>
      <Split parts={all} format={seconds} />
      {parts.other > all.reduce((sum, { total }) => sum + total, 0) / 5 && (
        <p class="muted">
          Other is time spent awaiting something else, such as a timer or a semaphore, or ready to run while the machine
          had no free CPU.
        </p>
      )}
    </>
  );
}
