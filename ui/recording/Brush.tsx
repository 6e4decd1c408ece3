import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { MARGINS } from "../parts/Chart";
import { useOffered } from "../parts/controls";
import { go, useUrl } from "../url";
import { timeText } from "./selection";

const SHORTEST_DRAG = 3;

/**
 * Selects a range by dragging over charts that show the time from `start` to `end`, and shades the rest. A click on a
 * thread's lane selects the thread, and one elsewhere clears the range.
 */
export function Brush({ start, end, children }: { start: number; end: number; children: ComponentChildren }): VNode {
  const url = useUrl();
  const isOffered = useOffered("from");
  const area = useRef<HTMLDivElement>(null);
  const [drag, setDrag] = useState<{ parts: [number, number]; thread?: string }>();
  const partAt = ({ clientX }: PointerEvent): number => {
    const { left = 0, width = 1 } = area.current?.getBoundingClientRect() ?? {};
    return (clientX - left) / width;
  };
  const within = (part: number): number => Math.min(Math.max(part, 0), 1);
  const begin = (event: PointerEvent): void => {
    const part = partAt(event);
    if (isOffered && event.button === 0 && part === within(part)) {
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      const lane = (event.target as Element).closest<HTMLElement>("[data-thread]");
      setDrag({ parts: [part, part], thread: lane?.dataset.thread });
    }
  };
  const finish = (event: PointerEvent): void => {
    const pixel = 1 / (area.current?.clientWidth ?? 1);
    const parts = [drag?.parts[0] ?? NaN, within(partAt(event))].sort((one, other) => one - other);
    const [from, to] = parts.map((part) => timeText(start + part * (end - start), pixel * (end - start)));
    const click = drag?.thread ? { thread: drag.thread === url.thread ? "" : drag.thread } : { from: "", to: "" };
    setDrag(undefined);
    if (drag) {
      go(parts[1] - parts[0] < SHORTEST_DRAG * pixel ? click : { from, to });
    }
  };
  const isDragged = drag && drag.parts[0] !== drag.parts[1];
  const [left, right] = isDragged
    ? drag.parts.toSorted((one, other) => one - other)
    : [url.from ?? start, url.to ?? end].map((time) => within((Number(time) - start) / (end - start)));
  return (
    <div
      class="brushed"
      onPointerDown={begin}
      onPointerMove={(event) => drag && setDrag({ ...drag, parts: [drag.parts[0], within(partAt(event))] })}
      onPointerUp={finish}
    >
      {children}
      <div
        ref={area}
        class="brush"
        style={{ left: `calc(var(--names) + ${MARGINS.left}px)`, right: `${MARGINS.right}px` }}
      >
        {left > 0 && <i class="before" style={{ width: `${100 * left}%` }} />}
        {right < 1 && <i class="after" style={{ width: `${100 - 100 * right}%` }} />}
      </div>
    </div>
  );
}
