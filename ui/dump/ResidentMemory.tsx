import type { VNode } from "preact";
import { useAbout } from "../about";
import { bytes } from "../format";
import type { Paged } from "../parts/paging";
import { ResidentTable } from "../parts/ResidentTable";
import { Table } from "../parts/Table";
import { DumpPart, ObjectAt } from "./parts";

interface Answer {
  total: number;
  parts: Record<string, number>;
  owners: Paged<{ type: string; field: string; blocks: number; bytes: number; dead_bytes: number; address: string }>;
  unowned_bytes: number;
  unowned: Paged<{ size: number; blocks: number; bytes: number }>;
}

export function ResidentMemory(): VNode {
  const { is_live: isLive } = useAbout();
  return (
    <DumpPart<Answer> part="memory">
      {({ total, parts, owners, unowned, unowned_bytes: unownedBytes }) => (
        <>
          <p id="resident-total">
            <b data-value={total}>{bytes(total)}</b> in all
            {!isLive && ", without mapped files and pages of zeros, of which a core does not tell"}
          </p>
          <ResidentTable parts={parts} total={total} />
          {owners.count > 0 && (
            <>
              <h2>The blocks from malloc, by the managed objects that point to them</h2>
              <Table
                list={owners}
                noun="owner"
                columns={(of) => [
                  of.numbers("bytes", "Bytes", bytes),
                  of.numbers("blocks", "Blocks"),
                  of.numbers("dead_bytes", "Of dead objects", bytes),
                  {
                    id: "type",
                    title: "Type and field",
                    cell: (row) => [row.type, row.field].filter(Boolean).join("."),
                  },
                  { id: "address", title: "One of them", cell: (row) => <ObjectAt address={row.address} /> },
                ]}
              />
            </>
          )}
          {unowned.count > 0 && (
            <>
              <h2>No managed object points to {bytes(unownedBytes)}</h2>
              <Table
                list={unowned}
                noun="size"
                columns={(of) => [
                  of.portions("bytes", "Bytes", unownedBytes, bytes),
                  of.numbers("blocks", "Blocks"),
                  of.numbers("size", "Size of each", bytes),
                ]}
              />
            </>
          )}
        </>
      )}
    </DumpPart>
  );
}
