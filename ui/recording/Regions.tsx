import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { bytes, count, seconds } from "../format";
import { AddressMap } from "../parts/AddressMap";
import { Legend, Page, useOffered } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { allOf } from "../parts/paging";
import { Table } from "../parts/Table";
import { adjust, useUrl } from "../url";
import type { Collection } from "./fields";
import { useSelection } from "./selection";
import { SiteLink } from "./sites";

interface Answer {
  count: number;
  index: number;
  collection: Collection & { regions: { start: string; used: number; reserved: number; generation: string }[] };
  extents: [string, string][];
}

function After({ answer }: { answer: Answer }): VNode {
  const { collection, index } = answer;
  const chosen = useUrl().index;
  const extents = useMemo(() => answer.extents.map((ends) => ends.map(Number) as [number, number]), [answer]);
  const blocks = useMemo(
    () =>
      collection.regions.map(({ start, used, reserved, generation }) => ({
        start: Number(start),
        size: reserved,
        parts: [[generation, used]] as [string, number][],
        text: `${start}, ${generation}: ${bytes(used)} used of ${bytes(reserved)}`,
      })),
    [answer],
  );
  const generations = Object.entries(collection.generations).filter(([, own]) => own.regions > 0);
  return (
    <>
      <label class="slider" hidden={!useOffered("index")}>
        GC
        {/* At its end it stays with the newest. */}
        <input
          type="range"
          name="index"
          min={0}
          max={answer.count - 1}
          value={chosen ?? index}
          onInput={(event) => {
            const { value, max } = event.currentTarget;
            adjust({ index: value === max ? "" : value });
          }}
        />
        {count(index + 1)} of {count(answer.count)}
      </label>
      <p id="collection">
        After GC <b data-value={collection.number}>{collection.number}</b> at {collection.start_seconds.toFixed(3)} s:
        generation {collection.generation}, {collection.kind}, {collection.reason}. It paused for{" "}
        {seconds(collection.pause_seconds)} and left {bytes(collection.after)}
        {collection.before !== null && ` of ${bytes(collection.before)}`}. Triggered by{" "}
        <SiteLink site={collection.site} />
      </p>
      <Legend
        items={[...generations.map(([name]): [string, string] => [name, name]), ["unused", "reserved, and not used"]]}
      />
      <AddressMap extents={extents} blocks={blocks} />
      <Table
        list={allOf(
          "generations",
          generations.map(([name, own]) => ({ name, ...own })),
        )}
        columns={(of) => [
          { id: "name", title: "Generation" },
          of.numbers("regions", "Regions"),
          of.numbers("used", "Used", bytes),
          of.numbers("reserved", "Reserved", bytes),
        ]}
      />
    </>
  );
}

export function Regions(): VNode {
  const answer = useAnswer<Answer>("recording/regions", { ...useSelection().filter, index: useUrl().index });
  return (
    <Page>
      <Loaded answer={{ ...answer, pending: false }}>
        {(data) => (data.count > 0 ? <After answer={data} /> : <Empty>No GC ran in this selection.</Empty>)}
      </Loaded>
    </Page>
  );
}
