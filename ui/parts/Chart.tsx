import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useColours } from "../theme";
import { useSize } from "./size";
import { tipsOfSteps } from "./tooltip";

/** Room for the labels of the vertical axis, and at the right for half a label of the other. */
export const MARGINS = { left: 72, right: 24 };

interface Props {
  label: string;
  height: number;
  data: uPlot.AlignedData;
  /** The chart is made anew when this changes, and otherwise only gets the new data. */
  shape: string;
  steps: number;
  tipOf: (step: number) => string[];
  options: (axis: uPlot.Axis, colour: (name: string) => string) => Omit<uPlot.Options, "width" | "height">;
}

export function Chart({ label, height, data, shape, steps, tipOf, options }: Props): VNode {
  const [box, { width }] = useSize();
  const colour = useColours();
  const plot = useRef<uPlot | null>(null);
  useLayoutEffect(() => {
    if (width === 0 || !box.current) {
      return;
    }
    const axis: uPlot.Axis = {
      stroke: colour("muted"),
      font: "11px system-ui, sans-serif",
      grid: { stroke: colour("line"), width: 1 },
      ticks: { show: false },
    };
    const made = new uPlot(
      { width, height, legend: { show: false }, padding: [8, MARGINS.right, 0, 0], ...options(axis, colour) },
      data,
      box.current,
    );
    plot.current = made;
    return () => made.destroy();
  }, [width, height, colour, shape]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);
  return (
    <div
      ref={box}
      class="chart"
      role="img"
      tabIndex={0}
      aria-label={`${label}. The arrow keys go through its values.`}
      style={{ height: `${height}px` }}
      {...tipsOfSteps(steps, tipOf, MARGINS.left, MARGINS.right)}
    />
  );
}
