import type { VNode } from "preact";
import { useAnswer } from "../api";
import { fileName, share } from "../format";
import { Link } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { Table } from "../parts/Table";
import { pick, useUrl } from "../url";
import { MachineCode, ShareCell } from "./MachineCode";
import { FunctionName, isNative, type Named } from "./names";
import { useSelection } from "./selection";

interface Neighbour extends Named {
  total: number;
  inlined: number;
  indirect: boolean;
}

interface SourceFile {
  path: string;
  problem: string;
  lines: { line: number; self: number; total: number; text: string }[];
}

interface Detail extends Named {
  whole: number;
  self: number;
  total: number;
  callers: Neighbour[];
  caller_count: number;
  callees: Neighbour[];
  callee_count: number;
  inlined_here: (Named & { certain: boolean })[];
  files: SourceFile[];
  has_code: boolean;
}

function Neighbours({
  name,
  rows,
  count,
  whole,
}: {
  name: "callers" | "callees";
  rows: Neighbour[];
  count: number;
  whole: number;
}): VNode {
  const { format } = useSelection();
  return (
    <section>
      <h2>{name === "callers" ? "Called by" : "Calls"}</h2>
      {rows.length === 0 ? (
        <p class="muted">Nothing, in this selection.</p>
      ) : (
        <Table
          name={name}
          rows={rows}
          total={count}
          sort="-total"
          page={12}
          columns={(of) => [
            of.portions("total", "Total", (row) => row.total, whole, format),
            {
              id: "name",
              title: "Function",
              value: (row) => row.name,
              cell: (row) => (
                <>
                  <FunctionName named={row} inlined={name === "callees" ? row.inlined / row.total : 0} />
                  {row.indirect && <span class="muted"> through inlined or tail calls</span>}
                </>
              ),
            },
          ]}
        />
      )}
    </section>
  );
}

function Source({ file, whole }: { file: SourceFile; whole: number }): VNode {
  const heaviest = file.lines.reduce((most, line) => Math.max(most, line.total), 1);
  return (
    <>
      <h2 title={file.path}>Lines of {fileName(file.path)}</h2>
      {file.problem && <p class="muted">No text, as {file.problem}.</p>}
      <table class="source">
        <thead>
          <tr>
            <th class="number">Self</th>
            <th class="number">Total</th>
            <th class="number">Line</th>
            <th />
          </tr>
        </thead>
        <tbody>
          {file.lines.map((line, index) => (
            <tr
              class={index > 0 && file.lines[index - 1].line + 1 < line.line ? "apart" : ""}
              style={{ "--heat": share(line.total * 0.6, heaviest) }}
            >
              <ShareCell column="self" weight={line.self} whole={whole} />
              <ShareCell column="total" weight={line.total} whole={whole} />
              <td class="number muted" data-column="line">
                {line.line}
              </td>
              <td data-column="text">{line.text}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

export function FunctionDetail(): VNode {
  const url = useUrl();
  const { stacks, format } = useSelection();
  const answer = useAnswer<Detail>("recording/function", { ...stacks, ...pick(url, "key", "name") });
  return (
    <div class="page">
      <Loaded answer={answer}>
        {(detail) => (
          <>
            <h2 class="subject">
              {detail.name} {isNative(detail) && <span class="tag">native</span>}
            </h2>
            <p class="row" id="function">
              <span>
                <b data-value={detail.total}>{format(detail.total)}</b> total, {share(detail.total, detail.whole)}
              </span>
              <span>
                <b data-value={detail.self}>{format(detail.self)}</b> self, {share(detail.self, detail.whole)}
              </span>
              <span class="muted">{detail.module}</span>
              <Link to={{ view: "flame", search: detail.name }}>In the flame graph →</Link>
              {detail.has_code && detail.kind === "managed" && !url.group && (
                <Link to={{ asm: url.asm ? undefined : "1" }}>{url.asm ? "Callers and lines" : "Machine code"} →</Link>
              )}
            </p>
            {detail.total === 0 && (
              <p class="warning">
                It has no frame in this selection and grouping. It may be inlined, which does not make it free.
              </p>
            )}
            {url.asm && <MachineCode name={detail.name} whole={detail.whole} />}
            <div class="columns" hidden={Boolean(url.asm)}>
              <div>
                <Neighbours name="callers" rows={detail.callers} count={detail.caller_count} whole={detail.whole} />
                <Neighbours name="callees" rows={detail.callees} count={detail.callee_count} whole={detail.whole} />
                {detail.inlined_here.length > 0 && (
                  <p class="muted name">
                    Its self weight includes what is inlined here without a frame:{" "}
                    {detail.inlined_here.map((each) => each.name + (each.certain ? "" : " (probably)")).join(", ")}.
                  </p>
                )}
              </div>
              {detail.files.length > 0 && (
                <div>
                  {detail.files.map((file) => (
                    <Source file={file} whole={detail.whole} />
                  ))}
                </div>
              )}
            </div>
            {detail.files.length === 0 && detail.kind === "managed" && detail.total > 0 && !url.group && (
              <p class="muted">
                No source lines: they need the portable PDB of {detail.module}. Give its folder with{" "}
                <code>--symbols DIR</code>.
              </p>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
