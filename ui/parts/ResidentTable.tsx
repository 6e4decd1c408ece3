import type { VNode } from "preact";
import { useAbout } from "../about";
import { bytes } from "../format";
import { allOf } from "./paging";
import { Table } from "./Table";

export function ResidentTable({ parts, total }: { parts: Record<string, number>; total: number }): VNode {
  const names = useAbout().resident_names;
  const rows = Object.entries(parts).flatMap(([key, size]) => (size > 0 ? [{ part: names[key] ?? key, size }] : []));
  return (
    <Table
      list={allOf("resident", rows, "-size")}
      columns={(of) => [of.portions("size", "Bytes", total, bytes), { id: "part", title: "Part" }]}
    />
  );
}
