import { Graph as Layout, layout } from "@dagrejs/dagre";
import type { VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { clipped } from "../format";
import { hrefOf, type State } from "../url";
import { Reachable } from "./controls";

export interface GraphNode {
  id: string;
  lines: string[];
  /** All that the lines abridge. */
  title: string;
  kind: string;
  to?: State;
}

export interface GraphEdge {
  from: string;
  to: string;
  label: string;
  kind?: string;
  width?: number;
}

interface Point {
  x: number;
  y: number;
}

const LETTER = 7.3;
const LINE = 17;
const LONGEST = 44;

function widthOf(text: string): number {
  return Math.min(text.length, LONGEST) * LETTER;
}

function curve(points: Point[]): string {
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    const part = index + 3 === points.length ? 1 : 0.5;
    return `Q${point.x},${point.y} ${point.x + (next.x - point.x) * part},${point.y + (next.y - point.y) * part}`;
  });
  return `M${points[0].x},${points[0].y}${bends.join("")}`;
}

export function Graph({ nodes, edges, label }: { nodes: GraphNode[]; edges: GraphEdge[]; label: string }): VNode {
  const placed = useMemo(() => {
    const graph = new Layout({ multigraph: true });
    graph.setGraph({ rankdir: "TB", nodesep: 28, ranksep: 22, marginx: 12, marginy: 12 });
    for (const node of nodes) {
      graph.setNode(node.id, {
        width: Math.max(...node.lines.map(widthOf)) + 22,
        height: node.lines.length * LINE + 12,
      });
    }
    edges.forEach((edge, index) =>
      graph.setEdge(edge.from, edge.to, { width: widthOf(edge.label), height: 16, labelpos: "r" }, String(index)),
    );
    layout(graph);
    return graph;
  }, [JSON.stringify([nodes, edges])]);
  const reach = useContext(Reachable);
  const { width, height } = placed.graph();
  return (
    <div class="graph" tabIndex={0}>
      <svg width={width} height={height} role="group" aria-label={label}>
        <marker
          id="arrow"
          viewBox="0 0 10 10"
          refX="9"
          refY="5"
          markerUnits="userSpaceOnUse"
          markerWidth="10"
          markerHeight="10"
          orient="auto"
        >
          <path d="M0,0L10,5L0,10z" />
        </marker>
        {edges.map((edge, index) => {
          const { points, x, y } = placed.edge(edge.from, edge.to, String(index));
          return (
            <g class={`edge ${edge.kind ?? ""}`}>
              <path d={curve(points)} stroke-width={edge.width ?? 1.5} marker-end="url(#arrow)" />
              <text x={x} y={y}>
                <title>{edge.label}</title>
                {clipped(edge.label, LONGEST)}
              </text>
            </g>
          );
        })}
        {nodes.map((node) => {
          const box = placed.node(node.id);
          const top = box.y - box.height / 2;
          const shape = (
            <g class={`node ${node.kind}`}>
              <title>{node.title}</title>
              <rect x={box.x - box.width / 2} y={top} width={box.width} height={box.height} rx="6" />
              {node.lines.map((line, index) => (
                <text x={box.x} y={top + 15 + index * LINE}>
                  {clipped(line, LONGEST)}
                </text>
              ))}
            </g>
          );
          return node.to && reach(node.to) ? <a href={hrefOf(node.to)}>{shape}</a> : shape;
        })}
      </svg>
    </div>
  );
}
