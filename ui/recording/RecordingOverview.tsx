import type { VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { Onward } from "../parts/controls";
import { Findings, type Finding } from "../parts/Findings";
import { Message } from "../parts/Message";
import { Loaded } from "../parts/notices";
import { Split } from "../parts/Split";
import { Changes } from "./Changes";
import { evidenceIn } from "./evidence";
import { FunctionTable, OwnCode } from "./Functions";
import { Scopes } from "./Scopes";
import { useSelection } from "./selection";

const MOST_PROCESSES_LISTED = 10;

export function RecordingOverview(): VNode {
  const { filter, stacks, summary, format } = useSelection();
  const { recording, is_live: isLive } = useAbout();
  const answer = useAnswer<{ findings: Finding[] }>("recording/findings", filter);
  const processes = recording?.processes.filter((each) => each.selected) ?? [];
  return (
    <>
      {stacks.base && <Changes />}
      <h2>Findings</h2>
      <Loaded answer={answer} what="Looking for known problems">
        {({ findings }) => (
          <Findings
            findings={findings.filter(({ kind }) => !isLive || kind !== "incomplete")}
            evidence={evidenceIn(recording?.metrics ?? [])}
            none="No known kind of problem shows in this selection."
          />
        )}
      </Loaded>
      <Scopes />
      <OwnCode />
      <h2>Where it goes {Boolean(summary?.total) && <Onward to={{ view: "flame" }}>Flame graph</Onward>}</h2>
      {summary?.categories.some((part) => part.total > 0) && (
        <Split parts={summary.categories.map((part) => ({ ...part, colour: part.key }))} format={format} />
      )}
      <FunctionTable brief />
      <h2>What was measured</h2>
      {processes.slice(0, MOST_PROCESSES_LISTED).map((each) => (
        <p class="muted">
          {each.pid > 0 && `pid ${each.pid}${each.runtime && `, .NET ${each.runtime}`}: `}
          <code>{each.command}</code>
        </p>
      ))}
      {processes.length > MOST_PROCESSES_LISTED && (
        <p class="muted">and {processes.length - MOST_PROCESSES_LISTED} more, which the Process control lists</p>
      )}
      {summary?.notes.map((note) => (
        <p class="muted">
          <Message text={note} />
        </p>
      ))}
    </>
  );
}
