import type { VNode } from "preact";
import type { State } from "../url";
import { Onward } from "./controls";
import { Message } from "./Message";

export interface Finding {
  kind: string;
  message: string;
  about: "program" | "measurement";
  object?: string;
  thread_ids?: number[];
  function?: string;
  file?: string | null;
  line?: number | null;
  consequences?: Finding[];
}

/** A link's text, and where it leads. */
export type Evidence = [string, State];

interface Props {
  findings: Finding[];
  evidence: (finding: Finding) => Evidence[];
  /** What to say if none is about the program. */
  none?: string;
  /** What was looked at may have changed since, so that the lack of findings is no good news. */
  isOutdated?: boolean;
}

export function Findings({ findings, evidence, none, isOutdated }: Props): VNode {
  return (
    <ul class="findings">
      {none && !findings.some((each) => each.about === "program") && (
        <li class={isOutdated ? "outdated" : "none"}>{none}</li>
      )}
      {findings.map((finding) => {
        const kind = finding.kind.replaceAll("-", " ").replace(/\b(gc|cpu|jit|io)\b/, (word) => word.toUpperCase());
        const repeatsKind = finding.message.toLowerCase().startsWith(`${kind}: `);
        return (
          <li class={finding.about} data-kind={finding.kind}>
            <b>
              {finding.about === "measurement" && "About the measurement: "}
              {kind}
            </b>
            <p>
              <Message text={finding.message.slice(repeatsKind ? kind.length + 2 : 0)} subject={finding.object} />
            </p>
            <div class="row evidence">
              {evidence(finding).map(([title, to]) => (
                <Onward to={to}>{title}</Onward>
              ))}
            </div>
            {finding.consequences && (
              <>
                <p class="muted">As a result:</p>
                <Findings findings={finding.consequences} evidence={evidence} />
              </>
            )}
          </li>
        );
      })}
    </ul>
  );
}
