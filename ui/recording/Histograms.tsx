import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { bytes, seconds } from "../format";
import { Bars } from "../parts/Bars";
import { Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import { allOf } from "../parts/paging";
import { Table } from "../parts/Table";
import type { Details } from "./fields";
import { useSelection } from "./selection";

function powerOfTwo(size: number): string {
  const unit = Math.floor(Math.log2(size) / 10);
  return `${size / 1024 ** unit} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`;
}

function Sizes({ details: { sizes = [], total } }: { details: Details }): VNode {
  const known = new Map(sizes.map((row) => [row.up_to, row]));
  const classes: number[] = [];
  for (let size = Math.max(sizes[0].up_to, 1); size <= sizes[sizes.length - 1].up_to; size *= 2) {
    classes.push(size);
  }
  return (
    <>
      <Bars
        label="Bytes by size"
        colour="heap"
        format={bytes}
        bars={classes.map((size) => [powerOfTwo(size), known.get(size)?.total ?? 0])}
      />
      <Table
        list={allOf("sizes", sizes)}
        columns={(of) => [
          of.numbers("up_to", "Size up to", powerOfTwo),
          of.portions("total", "Bytes", total, bytes),
          of.numbers("objects", "Count"),
        ]}
      />
    </>
  );
}

function Ages({ lifetimes }: { lifetimes: NonNullable<Details["lifetimes"]> }): VNode {
  const limits = lifetimes.age_limits_seconds.map((limit) => (limit < 1 ? seconds(limit) : `${limit} s`));
  const bars: [string, number][] = [
    ...lifetimes.died_by_age.map((size, index): [string, number] => [
      index < limits.length ? `≤ ${limits[index]}` : `> ${limits.at(-1)}`,
      size,
    ]),
    ["alive", lifetimes.alive],
    ["not judged", lifetimes.unjudged],
  ];
  const table = (name: string, title: string, rows: [string, number][]): VNode => (
    <Table
      list={allOf(
        name,
        rows.map(([label, total], place) => ({ label, total, place })),
      )}
      columns={(of) => [
        { id: "place", title, cell: (row) => row.label },
        of.portions("total", "Bytes", lifetimes.followed, bytes),
      ]}
    />
  );
  return (
    <>
      <Bars label="Bytes by age at death" colour="pause" format={bytes} bars={bars} />
      {table("ages", "Age", bars)}
      <p class="muted">An object counts as dead from the GC that finds it so. No GC has examined those not judged.</p>
      {table("generations", "Died in", Object.entries(lifetimes.died_in))}
    </>
  );
}

export function Histograms(): VNode {
  const { filter, metric, summary } = useSelection();
  const hasAges = useAbout().recording?.metrics.includes("live") && metric !== "nativemem";
  const sizes = useAnswer<Details>("recording/details", filter);
  const ages = useAnswer<Details>(hasAges ? "recording/details" : null, { ...filter, metric: "live" });
  return (
    <Page columns>
      <section>
        <h2>By size</h2>
        <Loaded answer={sizes}>
          {(details) =>
            details.sizes?.length ? (
              <Sizes details={details} />
            ) : (
              <Empty>
                <Message text={summary?.if_empty ?? ""} />
              </Empty>
            )
          }
        </Loaded>
      </section>
      <section>
        <h2>By age at death</h2>
        {hasAges ? (
          <Loaded answer={ages}>
            {({ lifetimes }) =>
              lifetimes?.followed ? (
                <Ages lifetimes={lifetimes} />
              ) : (
                <Empty>No object was followed in this selection.</Empty>
              )
            }
          </Loaded>
        ) : (
          <Empty>
            <Message text="Ages are known of managed objects, in a recording with --live." />
          </Empty>
        )}
      </section>
    </Page>
  );
}
