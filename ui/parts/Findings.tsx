import type { VNode } from "preact";
import type { State } from "../url";
import { Link } from "./controls";
import { Message } from "./notices";

export interface Finding {
  kind: string;
  message: string;
  about: "program" | "measurement";
  object?: string;
  thread_ids?: number[];
  function?: string;
  consequences?: Finding[];
}

/** The link's text, and where it leads. */
export type Evidence = [string, State];

export function Findings({
  findings,
  evidence,
  none,
}: {
  findings: Finding[];
  evidence: (finding: Finding) => Evidence;
  none?: string;
}): VNode {
  return (
    <ul class="findings">
      {none && !findings.some((each) => each.about === "program") && <li class="none">{none}</li>}
      {findings.map((finding) => {
        const [title, to] = evidence(finding);
        const kind = finding.kind.replaceAll("-", " ").replace(/\b(gc|cpu|jit)\b/, (word) => word.toUpperCase());
        const repeatsKind = finding.message.toLowerCase().startsWith(`${kind}: `);
        return (
          <li class={finding.about} data-kind={finding.kind}>
            <b>
              {finding.about === "measurement" && "About the measurement: "}
              {kind}
            </b>
            <p>
              <Message text={finding.message.slice(repeatsKind ? kind.length + 2 : 0)} />
            </p>
            <Link to={to}>{title} →</Link>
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
