import type { VNode } from "preact";
import { useAnswer } from "../api";
import { bytes, count, counted } from "../format";
import { Entry, Page } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { adjust, useUrl } from "../url";
import { ObjectLink, WORKING, type HeapObject } from "./objects";
import { PathGraph, amountOf, type Path } from "./PathGraph";

type Found = { paths: Path[] } & (HeapObject | { count: number; bytes: number; dead: number; path_count: number });

export function Subject(): VNode {
  return (
    <div class="toolbar">
      <Entry name="subject" label="Type or address" hint="Order, or 0x7f…" size={60} search />
    </div>
  );
}

function Ownership({ path }: { path: Path | undefined }): VNode | null {
  if (!path?.retainer && !path?.shared) {
    return null;
  }
  return (
    <p id="ownership">
      Of the objects on the first path:{" "}
      {path.retainer && (
        <>
          all are retained by <ObjectLink object={path.retainer} />.{" "}
        </>
      )}
      {Boolean(path.shared) &&
        `${count(path.shared ?? 0)} would stay alive without it, through ${path.other_paths
          .map(({ root }) => `${root.kind} ${root.name}`)
          .join(", ")}.`}
    </p>
  );
}

export function Paths(): VNode {
  const { subject, most = "6" } = useUrl();
  const answer = useAnswer<Found>(subject ? "heap/paths" : null, { subject, limit: most });
  return (
    <>
      <Subject />
      {!subject && <Empty>Name a type or an address, or choose one under Types, to see what keeps it alive.</Empty>}
      {subject && (
        <Page>
          <Loaded answer={answer} what={WORKING}>
            {(found) => (
              <>
                <p class="row" id="held">
                  {"address" in found ? (
                    <span>
                      <ObjectLink object={found} /> is{" "}
                      {found.paths.length > 0 ? "kept alive by" : "dead: no root leads to it."}
                    </span>
                  ) : (
                    <span>
                      <b data-value={found.bytes}>{bytes(found.bytes)}</b> in {counted(found.count, "live object")}, and{" "}
                      {counted(found.dead, "dead one")}. Each counts on its shortest path, and these are{" "}
                      {count(found.paths.length)} of {counted(found.path_count, "path")}.
                    </span>
                  )}
                  {("address" in found
                    ? found.paths.length === Number(most)
                    : found.paths.length < found.path_count) && (
                    <button class="more" onClick={() => adjust({ most: String(Number(most) * 2) })}>
                      Show more paths
                    </button>
                  )}
                </p>
                {!("address" in found) && <Ownership path={found.paths[0]} />}
                {found.paths.length > 0 && (
                  <PathGraph paths={found.paths} ending={"address" in found ? undefined : amountOf} />
                )}
              </>
            )}
          </Loaded>
        </Page>
      )}
    </>
  );
}
