import type { FunctionComponent } from "preact";
import type { About, Metric } from "./about";
import { AsyncLocals, Awaits, RequestsInFlight } from "./dump/Awaits";
import { Exceptions } from "./dump/Exceptions";
import { LockGraph } from "./dump/LockGraph";
import { ResidentMemory } from "./dump/ResidentMemory";
import { Stacks } from "./dump/Stacks";
import { ThreadPool } from "./dump/ThreadPool";
import { Variables } from "./dump/Variables";
import { Comparison } from "./heap/Comparison";
import { HeapRegions } from "./heap/HeapRegions";
import { Inspector } from "./heap/Inspector";
import { Paths } from "./heap/Paths";
import { Sql } from "./heap/Sql";
import { Statics } from "./heap/Statics";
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
import { Endpoint } from "./requests/Endpoint";
import { Endpoints } from "./requests/Endpoints";
import { Operations } from "./requests/Operations";
import { Waterfall } from "./requests/Waterfall";

export interface View {
  id: string;
  title: string;
  component: FunctionComponent;
  /** What it shows, in one line. */
  purpose: string;
  group: string;
  part?: "recording" | "heap" | "dump";
  /** The part of a dump that it shows, if that is not the one of `dump analyze`. */
  reads?: string;
  /** The entry of the menu that stands for one which has none. */
  under?: string;
  /** It suits only some metrics, and takes the first that was recorded in place of another. */
  needs?: { suits: (metric: Metric) => boolean; flag: string };
  /** It is made of stacks, which can be grouped, and also searched. */
  stacks?: "grouped" | "searched";
  compares?: boolean;
  isOffered?: (about: About) => boolean;
}

type Traits = Omit<View, "id" | "title" | "component" | "purpose">;

function view(traits: Traits, id: string, title: string, component: FunctionComponent, purpose: string): View {
  return { ...traits, id, title, component, purpose };
}

function section(name: string, flag: string): View["needs"] {
  return { suits: (metric) => metric.sections.includes(name), flag };
}

const hasTimes = ({ recording }: About): boolean => !recording?.only_stacks;
const PROFILE: Traits = { group: "Profile", part: "recording" };
const STACKS: Traits = { ...PROFILE, stacks: "searched", compares: true };
const REQUESTS: Traits = {
  group: "Requests",
  part: "recording",
  needs: { suits: (metric) => metric.has_contexts, flag: "--cpu" },
  isOffered: ({ recording }) => Boolean(recording?.endpoints),
};
const OPERATIONS: Traits = {
  ...REQUESTS,
  needs: section("operations", "--io"),
  isOffered: ({ recording }) => Boolean(recording?.metrics.includes("io")),
};
const BYTES: Traits = { group: "Memory", part: "recording", needs: section("sizes", "--alloc"), isOffered: hasTimes };
const HEAP: Traits = { group: "Heap", part: "heap" };
const CONTENTS: Traits = { ...HEAP, isOffered: ({ heap }) => !heap?.only_graph };
const THREADS: Traits = { group: "Threads", part: "dump" };

// prettier-ignore
const VIEWS: View[] = [
  view({ group: "", compares: true }, "overview", "Overview", Overview,
    "The findings, and the largest costs."),
  view(STACKS, "flame", "Flame graph", FlameGraph,
    "The call stacks. A frame's width is its share of the total. Click one to zoom."),
  view(STACKS, "tree", "Call tree", CallTree,
    "The call stacks as rows, expanded along the hot paths."),
  view(STACKS, "functions", "Functions", Functions,
    "Each function's cost by itself (self), and with what it calls (total)."),
  view({ ...PROFILE, stacks: "grouped", under: "functions" }, "function", "Function", FunctionDetail,
    "One function's callers, callees and source lines."),
  view({ ...PROFILE, isOffered: hasTimes }, "timeline", "Timeline", Timeline,
    "What happened when, in the process and on each thread."),
  view(PROFILE, "details", "Details", Details,
    "The tables of the selected metric."),
  view(REQUESTS, "endpoints", "Endpoints", Endpoints,
    "What the requests to each endpoint cost, and where their time goes."),
  view({ ...REQUESTS, under: "endpoints" }, "endpoint", "Endpoint", Endpoint,
    "One endpoint's cost, operations and slowest requests."),
  view(REQUESTS, "waterfall", "Waterfall", Waterfall,
    "The steps of one request, in the order in which they happened."),
  view(OPERATIONS, "operations", "Operations", Operations,
    "The SQL statements, HTTP requests, Redis commands and file operations that the program made."),
  view({ ...BYTES, stacks: "grouped" }, "flows", "Allocation graph", AllocationGraph,
    "The last frames of each call stack lead to the type that it allocates. A band's width is its bytes."),
  view(BYTES, "histograms", "Sizes and ages", Histograms,
    "The allocated bytes by object size, and by age at death."),
  view({ ...BYTES, needs: section("collections", "--gc") }, "regions", "GC regions", Regions,
    "The heap regions by address, after one GC."),
  view(HEAP, "types", "Types", Types,
    "The bytes, the object count and the retained size of each type."),
  view({ ...HEAP, under: "types" }, "objects", "Objects", Objects,
    "The objects of one type, with what each retains."),
  view(HEAP, "treemap", "Dominators", Treemap,
    "What retains the memory. A tile's area is the retained size of the objects of one type. Click one to zoom."),
  view(HEAP, "paths", "Paths to roots", Paths,
    "What keeps an object, or the objects of a type, alive."),
  view(HEAP, "object", "Inspector", Inspector,
    "One object's fields and items, and the objects that reference it."),
  view(CONTENTS, "statics", "Static fields", Statics,
    "The static and thread-static fields. Those of the class library come last."),
  view(HEAP, "comparison", "Comparison", Comparison,
    "What has grown since an earlier heap, and what keeps it alive."),
  view(CONTENTS, "space", "Free space", HeapRegions,
    "The heap regions, with their live, dead and free bytes."),
  view(CONTENTS, "strings", "Strings", Strings,
    "The strings that are in the heap more than once."),
  view(HEAP, "sql", "SQL", Sql,
    "One SELECT over the heap's tables."),
  view({ ...THREADS, group: "Heap", reads: "memory" }, "resident", "Resident memory", ResidentMemory,
    "What the process's memory consists of, and which objects own native memory."),
  view(THREADS, "stacks", "Stacks", Stacks,
    "The threads' call stacks, with identical ones merged. The newest frame is first."),
  view({ ...THREADS, reads: "frames" }, "frames", "Variables", Variables,
    "One thread's frames, with their arguments and local variables."),
  view(THREADS, "locks", "Lock graph", LockGraph,
    "Which thread or async method waits for which lock, and which one owns it."),
  view({ ...THREADS, reads: "async" }, "awaits", "Awaits", Awaits,
    "The async methods that are waiting. Each method is awaited by the one under it."),
  view({ ...THREADS, reads: "requests" }, "in-flight", "Requests in flight", RequestsInFlight,
    "The requests that Kestrel has not finished, the oldest first."),
  view({ ...THREADS, reads: "async-locals" }, "async-locals", "AsyncLocal values", AsyncLocals,
    "The AsyncLocal values of each thread and of each pending task."),
  view({ ...THREADS, reads: "exceptions" }, "exceptions", "Exceptions", Exceptions,
    "The exceptions of the threads, and those in the heap by type and throw site."),
  view({ ...THREADS, reads: "threadpool" }, "threadpool", "Thread pool", ThreadPool,
    "The thread pool's size, its queued work and the timers."),
];

export function viewsOf(about: About): View[] {
  return VIEWS.filter((each) => (!each.part || about[each.part]) && (each.isOffered?.(about) ?? true));
}
