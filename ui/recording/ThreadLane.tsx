import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { seconds } from "../format";
import { MARGINS } from "../parts/Chart";
import { Link } from "../parts/controls";
import { prepareCanvas, useSize } from "../parts/size";
import { useColours } from "../theme";
import { useUrl } from "../url";

/** Each step's value is in hundredths of the step. */
export interface Lane {
  tid: number;
  name: string;
  totals: { running?: number };
  running?: number[];
  locks?: number[];
  stalls?: number[];
}

const HEIGHT = 18;
const STALL = 4;

export function ThreadLane({ lane }: { lane: Lane }): VNode {
  const [box, { width }] = useSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const colour = useColours();
  const isChosen = useUrl().thread === String(lane.tid);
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
        <Link to={{ thread: isChosen ? "" : String(lane.tid) }} current={isChosen} title={`${lane.name} ${lane.tid}`}>
          {lane.name} <span class="muted">{lane.tid}</span>
        </Link>
      </span>
      <small
        class="muted"
        title="Time that it ran"
        style={{ width: `${MARGINS.left}px` }}
        data-value={lane.totals.running ?? 0}
      >
        {seconds((lane.totals.running ?? 0) / 1e9)}
      </small>
      <div ref={box} class="chart" style={{ marginRight: `${MARGINS.right}px` }}>
        <canvas ref={canvas} />
      </div>
    </div>
  );
}
