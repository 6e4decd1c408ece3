import { sankey, sankeyLinkHorizontal, sankeyRight } from "d3-sankey";
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { useAnswer } from "../api";
import { clipped, share, shortMethod } from "../format";
import { Reachable, Search, Select } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { useSize } from "../parts/size";
import { hrefOf, useUrl } from "../url";
import { CATEGORIES, type Named } from "./names";
import { useSelection } from "./selection";

interface Place {
  column: number;
  function: Named | null;
  category: number;
  total: number;
}

interface Flows {
  places: Place[];
  links: { source: number; target: number; value: number }[];
}

const LAST_LABELS = 260;
const LETTER = 7.2;

function Picture({ flows }: { flows: Flows }): VNode {
  const [box, { width, height }] = useSize();
  const { format, metric } = useSelection();
  const reach = useContext(Reachable);
  const whole = flows.places.reduce((sum, place) => sum + (place.column === 0 ? place.total : 0), 0);
  const columns = Math.max(...flows.places.map((place) => place.column));
  const { nodes, links } = sankey<Place, object>()
    .nodeWidth(10)
    .nodePadding(16)
    .nodeAlign(sankeyRight)
    .extent([
      [0, 10],
      [Math.max(width - LAST_LABELS, 100), Math.max(height - 10, 300)],
    ])({
    nodes: flows.places.map((place) => ({ ...place, fixedValue: place.total })),
    links: flows.links.map((link) => ({ ...link })),
  });
  const nameOf = (place: Place): string => place.function?.name ?? "(others)";
  const fillOf = (place: Place): string =>
    `var(--${!place.function ? "native" : place.function.kind === "marker" ? "type" : CATEGORIES[place.category]})`;
  return (
    <div ref={box} class="fills flows" tabIndex={0}>
      <svg width={width} height={Math.max(height, 310)}>
        {links.map((link) => {
          const [source, target] = [link.source, link.target] as Place[];
          return (
            <path
              d={sankeyLinkHorizontal()(link) ?? ""}
              stroke-width={Math.max(link.width ?? 0, 1)}
              style={{ stroke: fillOf(source) }}
            >
              <title>{`${nameOf(source)}\n→ ${nameOf(target)}\n${format(link.value)}, ${share(link.value, whole)}`}</title>
            </path>
          );
        })}
        {nodes.map(({ x0 = 0, y0 = 0, y1 = 0, ...place }) => {
          const room = (place.column === 0 ? LAST_LABELS : (width - LAST_LABELS) / columns - 10) / LETTER - 11;
          const name = place.function ? shortMethod(place.function.name).replace("[type] ", "") : "(others)";
          const to = { view: "function", key: place.function?.key, metric };
          return (
            <a
              href={place.function && reach(to) ? hrefOf(to) : undefined}
              data-place={place.column}
              data-name={nameOf(place)}
              data-value={place.total}
            >
              <title>{`${nameOf(place)}\n${format(place.total)}, ${share(place.total, whole)}`}</title>
              <rect x={x0} y={y0} width={10} height={Math.max(y1 - y0, 2)} style={{ fill: fillOf(place) }} />
              <text x={x0 + 14} y={(y0 + y1) / 2}>
                {clipped(name, room)} <tspan>{format(place.total)}</tspan>
              </text>
            </a>
          );
        })}
      </svg>
    </div>
  );
}

export function AllocationGraph(): VNode {
  const { columns = "4", type } = useUrl();
  const answer = useAnswer<Flows>("recording/flows", { ...useSelection().stacks, columns, type });
  return (
    <>
      <div class="toolbar">
        <Search name="type" hint="Only these types" />
        <Select
          name="columns"
          label="Frames"
          value={columns}
          options={[2, 3, 4, 5, 6, 8].map((many) => [String(many), String(many - 1)])}
        />
      </div>
      <Loaded answer={answer}>
        {(flows) =>
          flows.links.length > 0 ? (
            <Picture flows={flows} />
          ) : (
            <Empty>
              {flows.places.length === 0
                ? `No type has “${type}” in its name.`
                : "These stacks have one frame each. Fold less."}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
