import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { bytes, counted } from "../format";
import { AddressMap, type Block } from "../parts/AddressMap";
import { Legend } from "../parts/controls";
import { Loaded } from "../parts/notices";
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
        name="generations"
        rows={generations}
        columns={(of) => [
          { id: "name", title: "Generation", value: (row) => row.name },
          of.numbers("regions", "Regions", (row) => row.regions),
          of.numbers("committed", "Committed", (row) => row.committed, bytes),
          of.numbers("live", "Alive", (row) => row.live_bytes, bytes),
          of.numbers("dead", "Dead", (row) => row.dead_bytes, bytes),
          of.numbers("free", "Free", (row) => row.free_bytes, bytes),
          of.numbers("largest", "Largest free", (row) => row.largest_free, bytes),
          of.numbers("pinned", "Pinned objects", (row) => row.pinned_objects),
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
    <div class="page">
      <Loaded answer={answer} what={WORKING}>
        {(data) => <Shown answer={data} />}
      </Loaded>
    </div>
  );
}
