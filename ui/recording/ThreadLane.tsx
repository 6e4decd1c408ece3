import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { seconds } from "../format";
import { MARGINS } from "../parts/Chart";
import { Link } from "../parts/controls";
import { prepareCanvas, useSize } from "../parts/size";
import { tipsOfSteps } from "../parts/tooltip";
import { useColours } from "../theme";
import { useUrlPart } from "../url";
import { stepText, type Steps } from "./steps";

/** Each step's value is in hundredths of the step. */
export interface Lane {
  tid: number;
  name: string;
  is_chosen: boolean;
  /** In the selected range. */
  running_time: number;
  running?: number[];
  locks?: number[];
  stalls?: number[];
}

const HEIGHT = 18;
const STALL = 4;

export const STATES: ["running" | "locks" | "stalls", string][] = [
  ["running", "running"],
  ["locks", "waiting for a lock or task"],
  ["stalls", "stalled"],
];

export function ThreadLane({ lane, steps }: { lane: Lane; steps: Steps }): VNode {
  const [box, { width }] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const colour = useColours();
  const isAlone = useUrlPart("thread") === String(lane.tid);
  const tipOf = (step: number): string[] => [
    `${lane.name} ${lane.tid}`,
    ...STATES.map(([kind, label]) => (lane[kind]?.[step] ? `${Math.min(lane[kind][step], 100)}% ${label}` : "")),
    stepText(steps, step),
  ];
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, { width, height: HEIGHT });
    for (const kind of ["locks", "running", "stalls"] as const) {
      const values = lane[kind] ?? [];
      const edge = (index: number): number => Math.round((index * width) / values.length);
      for (let index = 0; context && index < values.length; index++) {
        const height = Math.min(Math.ceil((values[index] * (HEIGHT - STALL)) / 100), HEIGHT - STALL);
        const top = kind === "running" ? HEIGHT - height : kind === "locks" ? STALL : 0;
        if (height > 0) {
          context.fillStyle = colour(kind);
          context.fillRect(
            edge(index),
            top,
            Math.max(edge(index + 1) - edge(index), 1),
            kind === "stalls" ? STALL : height,
          );
        }
      }
    }
  }, [lane, width, colour]);
  return (
    <div class="lane thread" data-thread={lane.tid}>
      <span class="names">
        <Link
          to={{ thread: isAlone ? "" : String(lane.tid) }}
          current={lane.is_chosen}
          title={`${lane.name} ${lane.tid}`}
        >
          {lane.name} <span class="muted">{lane.tid}</span>
        </Link>
      </span>
      <small
        class="muted"
        title="Time that it ran in the selected range"
        style={{ width: `${MARGINS.left}px` }}
        data-value={lane.running_time}
      >
        {seconds(lane.running_time / 1e9)}
      </small>
      <div ref={box} class="chart" style={{ marginRight: `${MARGINS.right}px` }} {...tipsOfSteps(steps.count, tipOf)}>
        <canvas ref={canvas} />
      </div>
    </div>
  );
}
