import { hierarchy, treemap, type HierarchyRectangularNode } from "d3-hierarchy";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../api";
import { bytes, counted, share, shortMethod, shortType } from "../format";
import { Link } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { useSize, type Size } from "../parts/size";
import { hideTip, showTip } from "../parts/tooltip";
import { go, hrefOf, useUrl } from "../url";
import { WORKING } from "./objects";

interface Tile {
  id: number;
  type: string;
  holder: string;
  address: string;
  count: number;
  bytes: number;
  retained: number;
  children: Tile[];
}

const HEADER = 18;
const SMALLEST = 5;
const HUES = 6;

function layOut(top: Tile, { width, height }: Size): HierarchyRectangularNode<Tile>[] {
  // What a tile retains beyond its children stays bare.
  const root = hierarchy(top).sum((tile) =>
    tile.children.reduce((rest, child) => rest - child.retained, tile.retained),
  );
  const hasRoom = ({ x0, x1, y0, y1 }: HierarchyRectangularNode<Tile>): boolean =>
    x1 - x0 >= 40 && y1 - y0 >= 2 * HEADER;
  return treemap<Tile>()
    .size([width, height])
    .round(true)
    .paddingInner(2)
    .paddingOuter(2)
    .paddingTop(top.id === 0 ? (node) => (node.depth === 0 ? 0 : HEADER) : () => HEADER)(root)
    .descendants()
    .filter(
      (node) =>
        node.data.id !== 0 &&
        Math.min(node.x1 - node.x0, node.y1 - node.y0) >= SMALLEST &&
        node.ancestors().slice(1).every(hasRoom),
    );
}

// A type looks the same wherever it is.
function hueOf({ type }: Tile): number {
  return [...type].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65521, 0) % HUES;
}

// Objects of one type are merged, whichever fields hold them, so the field is only that of the largest.
function labelOf({ holder, type, count }: Tile): string {
  const field = holder.replace(/^((?:thread )?static )(.*)/, (_, kind, name) => kind + shortMethod(name));
  if (count === 1) {
    return `${field ? `${field}: ` : ""}${shortType(type)}`;
  }
  return `${count.toLocaleString("en-US")} × ${shortType(type)}${field ? `, as in ${field}` : ""}`;
}

function textOf({ count, type, holder }: Tile): string {
  return `${counted(count, "object")} of ${type},${count > 1 ? " the largest" : ""} in ${holder || "several holders"}`;
}

function Picture({ top, path }: { top: Tile; path: Tile[] }): VNode {
  const { root } = useUrl();
  const [box, size] = useSize();
  const whole = (path[0] ?? top).retained;
  const bare = top.children.reduce((rest, child) => rest - child.retained, top.retained - top.bytes);
  const tipOf = (tile: Tile): string[] => [`${bytes(tile.retained)}, ${share(tile.retained, whole)}`, textOf(tile)];
  const nodes = useMemo(() => layOut(top, size), [top, size]);
  const tiles = useMemo(
    () =>
      nodes.map((node) => {
        const [width, height] = [node.x1 - node.x0, node.y1 - node.y0];
        return (
          <a
            key={node.data.id}
            href={hrefOf({ node: String(node.data.id) })}
            data-value={node.data.retained}
            aria-label={`${bytes(node.data.retained)} ${labelOf(node.data)}`}
            onPointerMove={(event) => showTip(tipOf(node.data), event.clientX, event.clientY)}
            onFocus={(event) => {
              const { left, top } = event.currentTarget.getBoundingClientRect();
              showTip(event.currentTarget.matches(":focus-visible") ? tipOf(node.data) : undefined, left, top);
            }}
            onBlur={hideTip}
            style={{
              left: `${node.x0}px`,
              top: `${node.y0}px`,
              width: `${width}px`,
              height: `${height}px`,
              background: `color-mix(in srgb, var(--hue${hueOf(node.data)}) ${node.children ? 40 : 80}%, var(--page))`,
            }}
          >
            {width > 44 && height >= HEADER && (
              <>
                <b>{bytes(node.data.retained)}</b> {labelOf(node.data)}
              </>
            )}
          </a>
        );
      }),
    [nodes, hrefOf({})],
  );
  return (
    <>
      <div class="toolbar crumbs">
        {root && (
          <>
            <Link to={{ root: "", node: "" }}>The whole heap</Link>›
          </>
        )}
        {[...path, top].map((tile) => (
          <>
            {tile.id !== 0 && "›"}
            <Link to={{ node: tile.id ? String(tile.id) : "" }} current={tile === top}>
              {tile.id ? labelOf(tile) : (root ?? "All that is alive")}
            </Link>
          </>
        ))}
      </div>
      <div
        ref={box}
        class="fills treemap"
        tabIndex={-1}
        onPointerLeave={hideTip}
        onKeyDown={(event) => {
          if (event.key === "Enter") {
            // The link that has the focus is about to go.
            setTimeout(() => box.current?.focus());
          } else if (event.key === "Backspace" || event.key === "Escape") {
            event.preventDefault();
            box.current?.focus();
            go({ node: event.key === "Backspace" ? String(path.at(-1)?.id || "") : "" });
          }
        }}
      >
        {tiles}
      </div>
      <p class="readout row" id="tile" role="status">
        <span>
          <b data-value={top.retained}>{bytes(top.retained)}</b> {share(top.retained, whole)}
        </span>
        {bare > 0 && <span class="muted">The bare area is {bytes(bare)} in tiles that are too small or too many.</span>}
        {top.id === 0 ? (
          <span class="muted">Click a tile for the links to its objects.</span>
        ) : (
          <>
            <Link to={{ view: "object", subject: top.address }}>Inspect{top.count > 1 && " the largest"}</Link>
            <Link to={{ view: "paths", subject: top.address }}>Paths to roots</Link>
            <span class="name">{textOf(top)}</span>
          </>
        )}
      </p>
    </>
  );
}

export function Treemap(): VNode {
  const { root, node } = useUrl();
  const answer = useAnswer<{ path: Tile[]; tile: Tile }>("heap/treemap", { start: root, node });
  return (
    <Loaded answer={answer} what={WORKING}>
      {({ tile, path }) =>
        tile.retained > 0 ? (
          <Picture top={tile} path={path} />
        ) : (
          <Empty>{root ? `${root} is dead, and so retains nothing.` : "No object is known to be alive."}</Empty>
        )
      }
    </Loaded>
  );
}
