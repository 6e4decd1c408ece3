import type { VNode } from "preact";
import { bytes, clippedStart, count, shortType } from "../format";
import { Graph, type GraphEdge, type GraphNode } from "../parts/Graph";
import type { HeapObject } from "./objects";

interface Step {
  field: string | null;
  type: string;
  address: string;
  count: number;
  repeats: number;
  loops: string[];
}

export interface Path {
  count: number;
  bytes: number;
  root: { kind: string; name: string; thread: number | null; several_threads: boolean };
  steps: Step[];
  retainer: HeapObject | null;
  shared: number | null;
  other_paths: Path[];
}

const STEPS_AT_EACH_END = 12;

function abridged(steps: Step[]): (Step | number)[] {
  const left = steps.length - 2 * STEPS_AT_EACH_END;
  return left > 1 ? [...steps.slice(0, STEPS_AT_EACH_END), left, ...steps.slice(-STEPS_AT_EACH_END)] : steps;
}

/** From the roots down. `ending` labels the last node of a path that stands for many objects. */
export function PathGraph({ paths, ending }: { paths: Path[]; ending?: (path: Path) => string }): VNode {
  const nodes = new Map<string, GraphNode>();
  const edges = new Map<string, GraphEdge>();
  const heaviest = Math.max(...paths.map((path) => path.bytes));
  paths.forEach((path, index) => {
    const { kind, name, thread, several_threads: isOfSeveral } = path.root;
    const title = `${kind}${isOfSeveral ? " of several threads" : thread ? ` of thread ${thread}` : ""}`;
    let from = `${title} ${name}`;
    nodes.set(from, {
      id: from,
      lines: name ? [title, clippedStart(name, 44)] : [title],
      title: from,
      kind: "root",
      to: thread && !isOfSeveral ? { view: "stacks", threads: String(thread) } : undefined,
    });
    const link = (to: string, label: string): void => {
      const width = ending ? 1.5 + (4 * path.bytes) / heaviest : undefined;
      edges.set(`${from} ${to} ${label}`, edges.get(`${from} ${to} ${label}`) ?? { from, to, label, width });
      from = to;
    };
    for (const step of abridged(path.steps)) {
      if (typeof step === "number") {
        const id = `gap ${index}`;
        nodes.set(id, {
          id,
          lines: [`${count(step)} more steps`],
          title: "Inspect an object next to these to follow them",
          kind: "gap",
        });
        link(id, "");
        continue;
      }
      const isLast = step === path.steps.at(-1);
      const detail = !ending ? step.address : isLast ? ending(path) : step.count > 1 ? `× ${count(step.count)}` : "";
      const loops = step.loops.length > 0 ? `each from another: ${step.loops.join(", ")}` : "";
      if (isLast || !nodes.has(step.address)) {
        nodes.set(step.address, {
          id: step.address,
          lines: [shortType(step.type), detail, loops].filter(Boolean),
          title: step.type,
          kind: isLast ? "goal" : "",
          to: { view: "object", subject: step.address },
        });
      }
      link(step.address, (step.field ?? "") + (step.repeats > 1 ? ` (${count(step.repeats)} times)` : ""));
    }
  });
  return <Graph nodes={[...nodes.values()]} edges={[...edges.values()]} label="Paths from the roots" />;
}

export function amountOf(path: Path): string {
  return `${count(path.count)} in ${bytes(path.bytes)}`;
}
