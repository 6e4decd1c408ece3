import type { VNode } from "preact";
import uPlot from "uplot";
import { Chart, MARGINS } from "./Chart";

export function Bars({
  label,
  bars,
  format,
  colour,
}: {
  label: string;
  bars: [string, number][];
  format: (value: number) => string;
  colour: string;
}): VNode {
  const places = bars.map((_, index) => index);
  return (
    <Chart
      label={label}
      height={190}
      data={[places, bars.map(([, value]) => value)]}
      shape={bars.map(([name]) => name).join()}
      steps={bars.length}
      tipOf={(step) => [format(bars[step][1]), bars[step][0]]}
      options={(axis, colours) => ({
        cursor: { show: false },
        scales: { x: { time: false, range: [-0.5, bars.length - 0.5] }, y: { range: (_, __, most) => [0, most || 1] } },
        axes: [
          {
            ...axis,
            size: 26,
            grid: { show: false },
            splits: () => places,
            values: (plot) => {
              const every = Math.ceil((bars.length * 56) / (plot.width - MARGINS.left));
              return bars.map(([name], index) => (index % every === 0 ? name : ""));
            },
          },
          { ...axis, size: MARGINS.left, values: (_, values) => values.map(format) },
        ],
        series: [
          {},
          { fill: colours(colour), width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.8, 90] }) },
        ],
      })}
    />
  );
}
