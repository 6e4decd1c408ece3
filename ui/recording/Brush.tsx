import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { MARGINS } from "../parts/Chart";
import { go, useUrl } from "../url";
import { timeText } from "./selection";

const SHORTEST_DRAG = 3;

/** Selects a range by dragging over charts that show the time from `start` to `end`, and shades the rest. */
export function Brush({ start, end, children }: { start: number; end: number; children: ComponentChildren }): VNode {
  const url = useUrl();
  const [drag, setDrag] = useState<[number, number]>();
  const partAt = (event: PointerEvent): number => {
    const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    return Math.min(Math.max((event.clientX - left) / width, 0), 1);
  };
  const finish = (event: PointerEvent): void => {
    const pixel = 1 / (event.currentTarget as HTMLElement).clientWidth;
    const parts = [drag?.[0] ?? NaN, partAt(event)].sort((one, other) => one - other);
    const [from, to] = parts.map((part) => timeText(start + part * (end - start), pixel * (end - start)));
    setDrag(undefined);
    if (drag) {
      go(parts[1] - parts[0] < SHORTEST_DRAG * pixel ? { from: "", to: "" } : { from, to });
    }
  };
  const [left, right] =
    drag?.toSorted((one, other) => one - other) ??
    [url.from ?? start, url.to ?? end].map((time) => Math.min(Math.max((Number(time) - start) / (end - start), 0), 1));
  return (
    <div class="brushed">
      {children}
      <div
        class="brush"
        title="Drag to select a range, and click to clear it"
        style={{ left: `calc(var(--names) + ${MARGINS.left}px)`, right: `${MARGINS.right}px` }}
        onPointerDown={(event) => {
          if (event.button === 0) {
            event.currentTarget.setPointerCapture(event.pointerId);
            setDrag([partAt(event), partAt(event)]);
          }
        }}
        onPointerMove={(event) => drag && setDrag([drag[0], partAt(event)])}
        onPointerUp={finish}
      >
        {left > 0 && <i class="before" style={{ width: `${100 * left}%` }} />}
        {right < 1 && <i class="after" style={{ width: `${100 - 100 * right}%` }} />}
      </div>
    </div>
  );
}
