import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import uPlot from "uplot";
import { useAbout, useMetricTable } from "../about";
import { useAnswer } from "../api";
import { amount, bytes, counted, seconds } from "../format";
import { Chart, MARGINS } from "../parts/Chart";
import { Legend, Link, Page, useOffered } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { adjust, FILTER, go, OF_REQUESTS, pick, useUrl, without } from "../url";
import { Brush } from "./Brush";
import { timeText, useSelection } from "./selection";
import { endOf, stepText, type Steps } from "./steps";
import { STATES, ThreadLane, type Lane } from "./ThreadLane";

interface Series extends Steps {
  series: Record<string, (number | null)[]>;
  /** Of the selected range. */
  totals: Record<string, number>;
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

interface RowProps {
  name: string;
  answer: Series;
  hasAxis: boolean;
  /** It is the one chart above another view. */
  isAlone?: boolean;
}

function Row({ name, answer, hasAxis, isAlone }: RowProps): VNode {
  const url = useUrl();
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
  const total = answer.totals[name];
  const isOfAllWork = OF_REQUESTS.some((each) => url[each]) && !table[name]?.has_contexts;
  return (
    <div class="lane" data-series={name}>
      <span class="names">
        {isAlone || !total ? kind.title : <Link to={{ view: "flame", metric: name }}>{kind.title}</Link>}
        {total !== undefined && !isAlone && (
          <small class="muted" data-value={total}>
            {amount(table[name].unit, total)} {url.from || url.to ? "in the range" : "in all"}
          </small>
        )}
        {(isOfAllWork || (name === "heap" && url.thread)) && <small class="warning">of all work</small>}
      </span>
      <Chart
        label={kind.title}
        height={(isAlone ? 44 : 54) + (hasAxis ? 20 : 0)}
        data={data}
        shape={`${name} ${hasAxis} ${own.some(Boolean)}`}
        steps={count}
        tipOf={(index) => [
          `${kind.title}: ${own[index] === null ? "not known" : kind.format(own[index] * kind.scale(step))}`,
          stepText(answer, index),
        ]}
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
              values: (_, values) => values.map((value) => (value > 0 && own.some(Boolean) ? kind.format(value) : "")),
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

export function Strip(): VNode {
  const { metric, filter } = useSelection();
  const recorded = useAbout().recording?.metrics ?? [];
  const name = [metric === "live" ? "heap" : metric, ...recorded].find((each) => Object.hasOwn(KINDS, each)) ?? "";
  const { data } = useAnswer<Series>(name ? "recording/series" : null, {
    ...without(filter, "metric", "physical", "from", "to"),
    series: name,
    steps: "250",
  });
  return (
    <div class={name && "strip"}>
      {data?.series[name] && (
        <Brush start={data.start} end={endOf(data)}>
          <Row name={name} answer={data} hasAxis isAlone />
        </Brush>
      )}
    </div>
  );
}

export function Timeline(): VNode {
  const url = useUrl();
  const { recording, exported } = useAbout();
  const names = Object.keys(KINDS).filter((name) => name !== "wall" || !recording?.metrics.includes("cpu"));
  const most = Number(url.lanes ?? 24);
  const shown = pick(url, ...FILTER, "start", "end");
  const answer = useAnswer<Series>("recording/series", { ...shown, series: names.join(".") });
  const lanes = useAnswer<Steps & { thread_count: number; threads: Lane[] }>("recording/threads", {
    ...without(shown, "thread"),
    chosen: url.thread,
    limit: String(most),
  });
  const hidden = lanes.data ? lanes.data.thread_count - lanes.data.threads.length : 0;
  return (
    <>
      <div class="toolbar">
        {useOffered("start") && (
          <button id="zoom" disabled={!url.from && !url.to} onClick={() => go({ start: url.from, end: url.to })}>
            Zoom to the range
          </button>
        )}
        {(url.start || url.end) && <button onClick={() => go({ start: "", end: "" })}>Zoom out</button>}
        {!exported && <span class="muted">Drag to select a range, or click a lane to select its thread.</span>}
        <span class="spring" />
        <Legend items={STATES} />
      </div>
      <Page>
        <Loaded answer={answer}>
          {(data) => (
            <Brush start={data.start} end={endOf(data)}>
              {names
                .filter((name) => data.series[name])
                .map((name, index, all) => (
                  <Row key={name} name={name} answer={data} hasAxis={index === all.length - 1} />
                ))}
              <Loaded answer={lanes}>
                {(own) => own.threads.map((lane) => <ThreadLane lane={lane} steps={own} />)}
              </Loaded>
            </Brush>
          )}
        </Loaded>
        {answer.data && lanes.data && (
          <p class="muted row">
            A step is {seconds(answer.data.step)}. {hidden > 0 && `${counted(hidden, "less busy thread")} not shown.`}
            {hidden > 0 && !exported && <button onClick={() => adjust({ lanes: String(most * 4) })}>Show more</button>}
          </p>
        )}
      </Page>
    </>
  );
}
