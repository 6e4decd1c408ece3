import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import uPlot from "uplot";
import { useAbout, useMetricTable } from "../about";
import { useAnswer } from "../api";
import { amount, bytes, counted, seconds } from "../format";
import { Chart, MARGINS } from "../parts/Chart";
import { Legend, Link } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { adjust, go, pick, useUrl, type State } from "../url";
import { Brush } from "./Brush";
import { timeText, useSelection } from "./selection";
import { ThreadLane, type Lane } from "./ThreadLane";

interface Steps {
  start: number;
  step: number;
  count: number;
}

interface Series extends Steps {
  series: Record<string, (number | null)[]>;
}

const plain = (value: number): string => String(Number(value.toPrecision(3)));
const busy = { scale: (step: number) => 1e-9 / step, format: plain };

// `scale` turns what a step holds into what is drawn.
const KINDS: Record<string, { title: string; colour: string; scale: (step: number) => number; format: typeof plain }> =
  {
    cpu: { title: "CPU, in cores", colour: "running", ...busy },
    wall: { title: "Running threads", colour: "running", ...busy },
    gc: { title: "GC pauses", colour: "pause", scale: () => 1e-9, format: seconds },
    heap: { title: "Heap after a GC", colour: "heap", scale: () => 1, format: bytes },
    alloc: {
      title: "Allocation rate",
      colour: "heap",
      scale: (step) => 1 / step,
      format: (rate) => `${bytes(rate)}/s`,
    },
    stalls: { title: "Stalled threads", colour: "stalls", ...busy },
    locks: { title: "Waiting threads", colour: "locks", ...busy },
    exceptions: {
      title: "Exceptions",
      colour: "stalls",
      scale: (step) => 1 / step,
      format: (rate) => `${plain(rate)}/s`,
    },
  };

function Row({
  name,
  answer,
  hasAxis,
  height,
}: {
  name: string;
  answer: Series;
  hasAxis: boolean;
  height: number;
}): VNode {
  const { start, step, count } = answer;
  const kind = KINDS[name];
  const table = useMetricTable();
  const own = answer.series[name];
  const data = useMemo(
    (): uPlot.AlignedData => [
      Array.from({ length: count + 1 }, (_, index) => start + index * step),
      [...own, own.at(-1) ?? null].map((value) => (value === null ? null : value * kind.scale(step))),
    ],
    [answer],
  );
  const total = own.reduce((sum: number, value) => sum + (value ?? 0), 0);
  return (
    <div class="lane" data-series={name}>
      <span class="names">
        {name === "heap" ? kind.title : <Link to={{ view: "flame", metric: name }}>{kind.title}</Link>}
        {name !== "heap" && (
          <small class="muted" data-value={total}>
            {amount(table[name].unit, total)} in all
          </small>
        )}
      </span>
      <Chart
        label={kind.title}
        height={height + (hasAxis ? 20 : 0)}
        data={data}
        shape={name}
        options={(axis, colour) => ({
          cursor: { show: false },
          padding: [8, MARGINS.right, hasAxis ? 0 : 6, 0],
          scales: { x: { time: false }, y: { range: (_, __, most) => [0, most || 1] } },
          axes: [
            {
              ...axis,
              size: hasAxis ? 22 : 0,
              space: 70,
              values: (_, times, __, ___, gap) => times.map((time) => (hasAxis ? `${timeText(time, gap / 10)} s` : "")),
            },
            {
              ...axis,
              size: MARGINS.left,
              splits: (_, __, ___, most) => [0, most],
              values: (_, values) => values.map((value) => (value > 0 && total > 0 ? kind.format(value) : "")),
            },
          ],
          series: [
            {},
            {
              fill: colour(kind.colour),
              width: 0,
              points: { show: false },
              paths: uPlot.paths.stepped?.({ align: 1 }),
            },
          ],
        })}
      />
    </div>
  );
}

/** What is shown of the recording, which is apart from what is selected. */
function useWindow(): State {
  const url = useUrl();
  return { process: url.process, from: url.start, to: url.end };
}

export function Strip(): VNode {
  const { metric } = useSelection();
  const recorded = useAbout().recording?.metrics ?? [];
  const name = [metric === "live" ? "heap" : metric, ...recorded].find((each) => Object.hasOwn(KINDS, each)) ?? "";
  const { data } = useAnswer<Series>(name ? "recording/series" : null, {
    ...useWindow(),
    ...pick(useUrl(), "thread"),
    series: name,
    steps: "250",
  });
  return (
    <div class={name && "strip"}>
      {data?.series[name] && (
        <Brush start={data.start} end={data.start + data.count * data.step}>
          <Row name={name} answer={data} hasAxis height={44} />
        </Brush>
      )}
    </div>
  );
}

export function Timeline(): VNode {
  const url = useUrl();
  const recorded = useAbout().recording?.metrics ?? [];
  const names = Object.keys(KINDS).filter((name) => name !== "wall" || !recorded.includes("cpu"));
  const most = Number(url.lanes ?? 24);
  const answer = useAnswer<Series>("recording/series", { ...useWindow(), thread: url.thread, series: names.join(".") });
  const lanes = useAnswer<{ thread_count: number; threads: Lane[] }>("recording/threads", {
    ...useWindow(),
    limit: String(most),
  });
  const hidden = lanes.data ? lanes.data.thread_count - lanes.data.threads.length : 0;
  return (
    <>
      <div class="toolbar">
        <button id="zoom" disabled={!url.from && !url.to} onClick={() => go({ start: url.from, end: url.to })}>
          Zoom to the range
        </button>
        {(url.start || url.end) && <button onClick={() => go({ start: "", end: "" })}>Zoom out</button>}
        <span class="muted">Drag to select a range, or click a thread. Either filters every view.</span>
        <span class="spring" />
        <Legend
          items={[
            ["running", "running"],
            ["locks", "waiting for a lock or task"],
            ["stalls", "stalled"],
          ]}
        />
      </div>
      <div class="page">
        <Loaded answer={answer}>
          {(data) => (
            <>
              <Brush start={data.start} end={data.start + data.count * data.step}>
                {Object.keys(data.series).map((name, index, all) => (
                  <Row key={name} name={name} answer={data} hasAxis={index === all.length - 1} height={54} />
                ))}
                <Loaded answer={lanes}>{({ threads }) => threads.map((lane) => <ThreadLane lane={lane} />)}</Loaded>
              </Brush>
              <p class="muted row">
                A step is {seconds(data.step)}.{" "}
                {hidden > 0 && (
                  <>
                    {counted(hidden, "less busy thread")} not shown.
                    <button onClick={() => adjust({ lanes: String(most * 4) })}>Show more</button>
                  </>
                )}
              </p>
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
