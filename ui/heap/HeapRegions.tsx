import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { bytes, counted } from "../format";
import { AddressMap, type Block } from "../parts/AddressMap";
import { Legend, Page } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { allOf } from "../parts/paging";
import { Table } from "../parts/Table";
import { WORKING } from "./objects";

interface Occupancy {
  name: string;
  committed: number;
  live_bytes: number;
  dead_bytes: number;
  free_bytes: number;
  unread_bytes: number;
  largest_free: number;
  pinned_objects: number;
}

interface Answer {
  generations: (Occupancy & { regions: number })[];
  regions: (Occupancy & { start: string })[];
}

function Shown({ answer: { generations, regions } }: { answer: Answer }): VNode {
  const blocks = useMemo(
    () =>
      regions.map((each): Block => ({
        start: Number(each.start),
        size: each.committed,
        parts: [
          ["heap", each.live_bytes],
          ["dead", each.dead_bytes],
          ["locks", each.free_bytes],
          ["more", each.unread_bytes],
        ],
        text:
          `${each.start}, ${each.name}: ${bytes(each.live_bytes)} alive, ${bytes(each.dead_bytes)} dead, ` +
          `${bytes(each.free_bytes)} free, ${counted(each.pinned_objects, "pinned object")}`,
      })),
    [regions],
  );
  const extents = useMemo(() => blocks.map(({ start, size }): [number, number] => [start, start + size]), [blocks]);
  return (
    <>
      <Table
        list={allOf("generations", generations)}
        columns={(of) => [
          { id: "name", title: "Generation" },
          of.numbers("regions", "Regions"),
          of.numbers("committed", "Committed", bytes),
          of.numbers("live_bytes", "Alive", bytes),
          of.numbers("dead_bytes", "Dead", bytes),
          of.numbers("free_bytes", "Free", bytes),
          of.numbers("largest_free", "Largest free", bytes),
          of.numbers("pinned_objects", "Pinned objects"),
        ]}
      />
      <h2>By address, with each region's parts sorted</h2>
      <Legend
        items={[
          ["heap", "alive"],
          ["dead", "dead"],
          ["locks", "free"],
          ["more", "not read"],
          ["unused", "not used yet"],
        ]}
      />
      <AddressMap extents={extents} blocks={blocks} />
    </>
  );
}

export function HeapRegions(): VNode {
  const answer = useAnswer<Answer>("heap/regions");
  return (
    <Page>
      <Loaded answer={answer} what={WORKING}>
        {(data) => <Shown answer={data} />}
      </Loaded>
    </Page>
  );
}
