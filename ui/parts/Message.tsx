// clrscope's messages are written for a terminal. Here their commands and options become links to the views that
// show the same, and those that only a terminal can run get a button that copies them.
import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { useAbout, type About } from "../about";
import { sentence } from "../format";
import type { State } from "../url";
import { Link, Reachable } from "./controls";

const CODE_OR_OPTION = /`([^`]+)`|(?<=^|[ (])(--[a-z][a-z-]*(?: (?:[A-Z_]{3,}|'\*'))?)/;
// A message can quote the target, so nothing that a shell would expand is offered for copying.
const COMMAND = /^(clrscope|--[a-z][a-z-]*)( [a-zA-Z_-]+)*$/;

const OF_HEAP: Record<string, [string, string]> = {
  stats: ["Types", "types"],
  dominators: ["Dominators", "treemap"],
  strings: ["Strings", "strings"],
  diff: ["Comparison", "comparison"],
  why: ["Paths to roots", "paths"],
};
const OF_OPTION: Record<string, [string, State]> = {
  "--physical": ["Physical stacks", { view: "flame", physical: "1" }],
  "--process '*'": ["All processes", { process: "*" }],
  "--from": ["a range", { view: "timeline" }],
  "--to": ["a range", { view: "timeline" }],
};

function placeOf(code: string, about: About, subject?: string): [string, State] | undefined {
  const [, command = "", argument] = /^(?:clrscope )?heap (\w+)(?: (.+))?$/.exec(code) ?? [];
  const [, metric = ""] = /^--(?:metric )?(\w+)(?: --json)?$/.exec(code) ?? [];
  const [, name] = /^--function '(.+)'$/.exec(code) ?? [];
  if (Object.hasOwn(OF_HEAP, command)) {
    const [title, view] = OF_HEAP[command];
    return [title, view === "paths" ? { view, subject: argument ?? subject } : { view }];
  }
  if (about.recording?.metrics.includes(metric) && /^--(metric|wall|awaits)/.test(code)) {
    return [about.recording.metric_table[metric].title, { view: "details", metric }];
  }
  if (name) {
    return ["The flame graph", { view: "flame", search: name }];
  }
  if (code === "clrscope dump analyze" && about.is_live) {
    return ["Stacks", { view: "stacks" }];
  }
  return Object.hasOwn(OF_OPTION, code) ? OF_OPTION[code] : undefined;
}

function Code({ code, subject }: { code: string; subject?: string }): VNode {
  const about = useAbout();
  const place = placeOf(code, about, subject);
  const reach = useContext(Reachable);
  const [isCopied, setCopied] = useState(false);
  if (place && reach(place[1])) {
    return <Link to={place[1]}>{place[0]}</Link>;
  }
  // A metric that was not recorded needs another recording.
  const text = about.exported ? code : code.replace(/^--metric (\w+)$/, "clrscope record --$1");
  return (
    <>
      <code>{text}</code>
      {COMMAND.test(text) && (
        <button
          class="copy"
          aria-label={`Copy ${text}`}
          onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
        >
          {isCopied ? "Copied" : "Copy"}
        </button>
      )}
    </>
  );
}

/** `subject` is the object that it is about. */
export function Message({ text, subject }: { text: string; subject?: string }): VNode {
  const parts = sentence(text).split(CODE_OR_OPTION);
  return <>{parts.map((part, index) => (index % 3 === 0 ? part : part && <Code code={part} subject={subject} />))}</>;
}
