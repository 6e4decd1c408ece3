import type { FunctionComponent } from "preact";
import type { About } from "./about";
import { LockGraph } from "./dump/LockGraph";
import { Stacks } from "./dump/Stacks";
import { Comparison } from "./heap/Comparison";
import { HeapRegions } from "./heap/HeapRegions";
import { Inspector } from "./heap/Inspector";
import { Paths } from "./heap/Paths";
import { Sql } from "./heap/Sql";
import { Strings } from "./heap/Strings";
import { Treemap } from "./heap/Treemap";
import { Objects, Types } from "./heap/Types";
import { Overview } from "./Overview";
import { AllocationGraph } from "./recording/AllocationGraph";
import { CallTree } from "./recording/CallTree";
import { Details } from "./recording/Details";
import { FlameGraph } from "./recording/FlameGraph";
import { FunctionDetail } from "./recording/FunctionDetail";
import { Functions } from "./recording/Functions";
import { Histograms } from "./recording/Histograms";
import { Regions } from "./recording/Regions";
import { Timeline } from "./recording/Timeline";

export interface View {
  id: string;
  title: string;
  group: string;
  /** What it shows. */
  part?: "recording" | "heap" | "dump";
  component: FunctionComponent;
  /** The entry of the menu that stands for one which has none. */
  under?: string;
  /** It suits only metrics with this section, and takes the first that was recorded in place of another. */
  needs?: { section: string; flag: string };
  /** It is made of stacks, which can be grouped, and also searched and compared. */
  stacks?: "grouped" | "searched";
}

const BYTES = { section: "sizes", flag: "--alloc" };
const GCS = { section: "collections", flag: "--gc" };
const PROFILE = { group: "Profile", part: "recording" } as const;
const MEMORY = { group: "Memory", part: "recording" } as const;
const HEAP = { group: "Heap", part: "heap" } as const;
const THREADS = { group: "Threads", part: "dump" } as const;

const VIEWS: View[] = [
  { id: "overview", title: "Overview", group: "", component: Overview },
  { ...PROFILE, id: "flame", title: "Flame graph", component: FlameGraph, stacks: "searched" },
  { ...PROFILE, id: "tree", title: "Call tree", component: CallTree, stacks: "searched" },
  { ...PROFILE, id: "functions", title: "Functions", component: Functions, stacks: "searched" },
  { ...PROFILE, id: "function", title: "Function", component: FunctionDetail, stacks: "grouped", under: "functions" },
  { ...PROFILE, id: "timeline", title: "Timeline", component: Timeline },
  { ...PROFILE, id: "details", title: "Details", component: Details },
  { ...MEMORY, id: "flows", title: "Allocation graph", component: AllocationGraph, needs: BYTES, stacks: "grouped" },
  { ...MEMORY, id: "histograms", title: "Sizes and ages", component: Histograms, needs: BYTES },
  { ...MEMORY, id: "regions", title: "GC regions", component: Regions, needs: GCS },
  { ...HEAP, id: "types", title: "Types", component: Types },
  { ...HEAP, id: "objects", title: "Objects", component: Objects, under: "types" },
  { ...HEAP, id: "treemap", title: "Dominators", component: Treemap },
  { ...HEAP, id: "paths", title: "Paths to roots", component: Paths },
  { ...HEAP, id: "object", title: "Inspector", component: Inspector },
  { ...HEAP, id: "comparison", title: "Comparison", component: Comparison },
  { ...HEAP, id: "space", title: "Free space", component: HeapRegions },
  { ...HEAP, id: "strings", title: "Strings", component: Strings },
  { ...HEAP, id: "sql", title: "SQL", component: Sql },
  { ...THREADS, id: "stacks", title: "Stacks", component: Stacks },
  { ...THREADS, id: "locks", title: "Lock graph", component: LockGraph },
];

export function viewsOf(about: About): View[] {
  const lacking = [
    ...(about.recording?.only_stacks ? ["timeline", "flows", "histograms", "regions"] : []),
    ...(about.heap?.only_graph ? ["space", "strings"] : []),
  ];
  return VIEWS.filter((view) => (!view.part || about[view.part]) && !lacking.includes(view.id));
}
