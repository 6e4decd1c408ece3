// What the views of a dump have in common.
import type { ComponentChildren, VNode } from "preact";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { InSource } from "../editor";
import { fileName } from "../format";
import { Link, Page } from "../parts/controls";
import type { Finding } from "../parts/Findings";
import { Loaded, Warning } from "../parts/notices";
import { ofTables, useUrl, type State } from "../url";

export interface Frame {
  name: string;
  kind: string;
  module: string | null;
  file: string | null;
  line: number | null;
  mine: boolean;
}

export interface Thread {
  os_id: number;
  name: string | null;
}

export function FrameLine({ frame }: { frame: Frame }): VNode {
  return (
    <div class={frame.mine ? "mine" : frame.kind === "managed" ? "" : "muted"}>
      {frame.name}
      <span class="muted" title={frame.file ?? undefined}>
        {" "}
        {frame.file ? (
          <InSource file={frame.file} line={frame.line ?? 1}>{`${fileName(frame.file)}:${frame.line}`}</InSource>
        ) : (
          !frame.name.endsWith("!?") && frame.module
        )}
      </span>
    </div>
  );
}

export function Frames({ frames }: { frames: Frame[] }): VNode {
  return (
    <div class="frames">
      {frames.map((frame) => (
        <FrameLine frame={frame} />
      ))}
    </div>
  );
}

export function ThreadName({ thread }: { thread: Thread }): VNode {
  return (
    <Link to={{ view: "stacks", threads: String(thread.os_id) }}>
      {thread.name ?? "thread"} {thread.os_id}
    </Link>
  );
}

/** A running process moves its objects, so that an address means another one in a snapshot. */
export function useObjectPlace(): (address: string) => State | undefined {
  const { is_live: isLive } = useAbout();
  return (address) => (isLive ? undefined : { view: "object", subject: address });
}

export function ObjectAt({ address, children }: { address: string; children?: ComponentChildren }): VNode {
  const to = useObjectPlace()(address);
  const text = (
    <>
      <code>{address}</code> {children}
    </>
  );
  return <span class="name">{to ? <Link to={to}>{text}</Link> : text}</span>;
}

/** What could not be read. */
export function GapWarnings({ findings }: { findings: Finding[] }): VNode {
  return <>{findings.map((each) => each.about === "measurement" && <Warning text={each.message} />)}</>;
}

interface PartProps<T> {
  part: string;
  parameters?: State;
  children: (answer: T) => ComponentChildren;
}

/** What one `dump` command says. */
export function DumpPart<T>({ part, parameters, children }: PartProps<T>): VNode {
  const answer = useAnswer<T & { findings: Finding[] }>(`dump/${part}`, { ...parameters, ...ofTables(useUrl()) });
  return (
    <Page>
      <Loaded answer={answer} what="Reading">
        {(data) => (
          <>
            <GapWarnings findings={data.findings} />
            {children(data)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
