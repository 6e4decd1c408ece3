import type { VNode } from "preact";
import { useAnswer } from "../api";
import { clippedStart, counted } from "../format";
import { Legend, Page } from "../parts/controls";
import { Graph, type GraphEdge, type GraphNode } from "../parts/Graph";
import { Empty, Loaded } from "../parts/notices";
import type { State } from "../url";
import { useObjectPlace } from "./parts";

interface Waits {
  nodes: { id: string; kind: string; name: string; detail: string }[];
  edges: { from: string; to: string; label: string; deadlock: boolean }[];
}

/** Threads that wait alike, and that nobody waits for, become one node. */
function merged(
  { nodes, edges }: Waits,
  placeOf: (address: string) => State | undefined,
): { nodes: GraphNode[]; edges: GraphEdge[] } {
  const wanted = new Set(edges.map((edge) => edge.to));
  const targets = new Map<string, string>();
  edges.forEach((edge) => targets.set(edge.from, `${targets.get(edge.from) ?? ""} ${edge.to}`));
  const groups = new Map<string, Waits["nodes"]>();
  for (const node of nodes) {
    const key = wanted.has(node.id) ? node.id : `${targets.get(node.id)} ${node.detail}`;
    groups.set(key, groups.get(key) ?? []);
    groups.get(key)?.push(node);
  }
  const firsts = new Set([...groups.values()].map(([first]) => first.id));
  return {
    nodes: [...groups.values()].map((group) => {
      const [{ id, kind, name, detail }] = group;
      return {
        id,
        kind: kind.endsWith("lock") ? "root" : "",
        lines: [group.length > 1 ? counted(group.length, kind) : name, detail]
          .filter(Boolean)
          .map((text) => clippedStart(text, 44)),
        title: [...group.slice(0, 20).map((each) => each.name), detail].join("\n"),
        to:
          kind === "thread"
            ? { view: "stacks", threads: group.map((each) => each.id).join(".") }
            : kind === "lock"
              ? placeOf(id)
              : kind === "task"
                ? { view: "awaits" }
                : undefined,
      };
    }),
    edges: edges
      .filter((edge) => firsts.has(edge.from))
      .map((edge) => ({ ...edge, kind: edge.deadlock ? "deadlock" : "", width: edge.deadlock ? 2.5 : undefined })),
  };
}

/** The parts that no edge joins, those with a deadlock first. */
function apart({ nodes, edges }: Waits): Waits[] {
  const joined = new Map<string, string>();
  const headOf = (id: string): string => {
    let head = id;
    for (let next = joined.get(head); next; next = joined.get(head)) {
      head = next;
    }
    return head;
  };
  for (const { from, to } of edges) {
    if (headOf(from) !== headOf(to)) {
      joined.set(headOf(from), headOf(to));
    }
  }
  const ordered = edges.toSorted((one, other) => Number(other.deadlock) - Number(one.deadlock));
  return [...new Set(ordered.map((edge) => headOf(edge.from)))].map((head) => ({
    nodes: nodes.filter((node) => headOf(node.id) === head),
    edges: edges.filter((edge) => headOf(edge.from) === head),
  }));
}

export function LockGraph(): VNode {
  const placeOf = useObjectPlace();
  return (
    <Page>
      <Loaded answer={useAnswer<Waits>("dump/locks")}>
        {(waits) =>
          waits.edges.length === 0 ? (
            <Empty>No thread is known to wait for a lock or for another thread.</Empty>
          ) : (
            <>
              <p>
                <Legend
                  items={[
                    ["framework", "a lock"],
                    ["stalls", "a deadlock"],
                  ]}
                />
              </p>
              <div class="graphs">
                {apart(waits).map((part) => (
                  <Graph {...merged(part, placeOf)} label="Who waits for whom" />
                ))}
              </div>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
