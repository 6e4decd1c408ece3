import type { VNode } from "preact";
import { Check, Entry, Search, Select } from "../parts/controls";
import { Comparing } from "./baseline";
import { TransformChips } from "./transforms";

export function StackOptions({ searches }: { searches: boolean }): VNode {
  return (
    <div class="toolbar">
      {searches && <Search name="search" hint="Search functions" />}
      <Select
        name="group"
        label="Group"
        options={[
          ["", "Functions"],
          ["namespace", "Namespaces"],
          ["module", "Modules"],
        ]}
      />
      <Check name="mine" label="Just my code" />
      <Entry name="fold" label="Fold" hint="System.Linq; libc.so*" size={20} />
      <TransformChips />
      {searches && <Comparing />}
    </div>
  );
}
