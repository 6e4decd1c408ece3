// Source, IL and machine code side by side, for each compiled version of a function.
import type { VNode } from "preact";
import { useAnswer } from "../api";
import { fileName, share } from "../format";
import { Loaded } from "../parts/notices";
import { pick, useUrl } from "../url";
import { useSelection } from "./selection";

interface Instruction {
  offset: number;
  text: string;
  self: number;
  total: number;
  callee: string | null;
}

interface Statement {
  file: string | null;
  line: number | null;
  source: string | null;
  part: string | null;
  inlined: string | null;
  il: string[];
  instructions: Instruction[];
}

interface Version {
  method: string;
  tier: string | null;
  total: number;
  statements: Statement[];
}

interface Code {
  versions: Version[];
  source_problems: string[];
}

export function ShareCell({ column, weight, whole }: { column: string; weight: number; whole: number }): VNode {
  const { format } = useSelection();
  return (
    <td class="number" data-column={column}>
      {weight > 0 && (
        <span data-value={weight} title={format(weight)}>
          {share(weight, whole)}
        </span>
      )}
    </td>
  );
}

function Rows({ statement, heaviest, whole }: { statement: Statement; heaviest: number; whole: number }): VNode {
  const count = statement.instructions.length;
  return (
    <>
      {statement.instructions.map((each, index) => (
        <tr class={index === 0 ? "apart" : ""} style={{ "--heat": share(each.total * 0.6, heaviest) }}>
          {index === 0 && (
            <>
              <td rowSpan={count} data-column="source">
                <span class="muted">
                  {statement.file !== null && `${fileName(statement.file)}:${statement.line} `}
                  {statement.part}
                </span>
                {statement.source}
                {statement.inlined !== null && <div class="muted">inlined: {statement.inlined}</div>}
              </td>
              <td rowSpan={count} data-column="il">
                {statement.il.join("\n")}
              </td>
            </>
          )}
          <ShareCell column="self" weight={each.self} whole={whole} />
          <ShareCell column="total" weight={each.total} whole={whole} />
          <td class="number muted">L{each.offset.toString(16).padStart(4, "0")}</td>
          <td data-column="text">
            {each.text}
            {each.callee !== null && <div class="muted">→ {each.callee}</div>}
          </td>
        </tr>
      ))}
    </>
  );
}

function Listing({ version, name, whole }: { version: Version; name: string; whole: number }): VNode {
  const heaviest = version.statements
    .flatMap((statement) => statement.instructions)
    .reduce((most, each) => Math.max(most, each.total), 1);
  return (
    <>
      <h2>
        {share(version.total, whole)} in {version.tier === "ready_to_run" ? "ReadyToRun" : version.tier} code
        {version.method !== name && `, inlined into ${version.method}`}
      </h2>
      {version.statements.length === 0 ? (
        <p class="muted">It had too few samples for its code to be stored.</p>
      ) : (
        <table class="source code">
          <thead>
            <tr>
              <th>Source</th>
              <th>IL</th>
              <th class="number">Self</th>
              <th class="number">Total</th>
              <th class="number">Offset</th>
              <th>Machine code</th>
            </tr>
          </thead>
          <tbody>
            {version.statements.map((statement) => (
              <Rows statement={statement} heaviest={heaviest} whole={whole} />
            ))}
          </tbody>
        </table>
      )}
    </>
  );
}

export function MachineCode({ name, whole }: { name: string; whole: number }): VNode {
  const url = useUrl();
  const { stacks } = useSelection();
  const answer = useAnswer<Code>("recording/code", { ...stacks, ...pick(url, "key", "name") });
  return (
    <Loaded answer={answer}>
      {(code) => (
        <>
          <p class="muted">The samples of a slow instruction mostly fall on the one after it.</p>
          {code.source_problems.map((problem) => (
            <p class="muted">{problem}</p>
          ))}
          {code.versions.map((version) => (
            <Listing version={version} name={name} whole={whole} />
          ))}
        </>
      )}
    </Loaded>
  );
}
