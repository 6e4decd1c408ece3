import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAbout } from "../about";
import { useAnswer } from "../api";
import { editor, InSource } from "../editor";
import { fileName, share } from "../format";
import { Onward, Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { ofTables, pick, useUrl, useUrlPart, withItem } from "../url";
import { MachineCode, ShareCell } from "./MachineCode";
import { FunctionName, isNative, type Named } from "./names";
import { useSelection } from "./selection";
import { TransformButtons } from "./transforms";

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
  /** The first of these in which it has weight. */
  where: "selection" | "ungrouped" | "baseline";
  callers: Paged<Neighbour>;
  callees: Paged<Neighbour>;
  inlined_here: (Named & { certain: boolean })[];
  files: SourceFile[];
  has_code: boolean;
}

const ELSEWHERE = {
  selection: "",
  ungrouped: "Just my code, a group, a fold or a transform hides this function. These are its figures without them.",
  baseline: "Only the baseline has this function, so these are the baseline's figures.",
};

function Neighbours({ list, whole }: { list: Paged<Neighbour>; whole: number }): VNode {
  const { format } = useSelection();
  const areCallees = list.name === "callees";
  return (
    <section>
      <h2>{areCallees ? "Calls" : "Called by"}</h2>
      <Table
        list={list}
        noun="function"
        columns={(of) => [
          of.portions("total", "Total", whole, format),
          {
            id: "name",
            title: "Function",
            cell: (row) => (
              <>
                <FunctionName named={row} inlined={areCallees ? row.inlined / row.total : 0} />
                {row.indirect && <span class="muted"> through inlined or tail calls</span>}
              </>
            ),
          },
        ]}
      />
    </section>
  );
}

function Source({ file, whole }: { file: SourceFile; whole: number }): VNode {
  const heaviest = file.lines.reduce((most, line) => Math.max(most, line.total), 1);
  const wanted = Number(useUrlPart("line"));
  const table = useRef<HTMLTableElement>(null);
  useLayoutEffect(() => table.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }), [wanted]);
  return (
    <>
      <h2 title={file.path}>Lines of {fileName(file.path)}</h2>
      {file.problem && (
        <p class="muted">
          <Message text={`No text, as ${file.problem}.`} />
        </p>
      )}
      <table class="source" ref={table}>
        <thead>
          <tr>
            <th class="number">Self</th>
            <th class="number">Total</th>
            <th class="number">Line</th>
            <th>Source</th>
          </tr>
        </thead>
        <tbody>
          {file.lines.map((line, index) => (
            <tr
              class={index > 0 && file.lines[index - 1].line + 1 < line.line ? "apart" : ""}
              aria-current={line.line === wanted ? "true" : undefined}
              style={{ "--heat": share(line.total * 0.6, heaviest) }}
            >
              <ShareCell column="self" weight={line.self} whole={whole} />
              <ShareCell column="total" weight={line.total} whole={whole} />
              <td class="number muted" data-column="line">
                <InSource file={file.path} line={line.line}>
                  {line.line}
                </InSource>
              </td>
              <td data-column="text">{line.text}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

/** Has an editor show the line that was asked for, or else the heaviest. */
function useEditor(detail: Detail | undefined, wanted: number): void {
  useLayoutEffect(() => {
    const lines = detail?.files.flatMap(({ path, lines }) => lines.map((line) => ({ path, ...line }))) ?? [];
    const shown =
      lines.find(({ line }) => line === wanted) ?? lines.toSorted((one, other) => other.total - one.total)[0];
    if (shown) {
      editor?.open(shown.path, shown.line);
    }
  }, [detail?.key]);
}

export function FunctionDetail(): VNode {
  const url = useUrl();
  const { stacks, format } = useSelection();
  const answer = useAnswer<Detail>("recording/function", { ...stacks, ...pick(url, "key", "name"), ...ofTables(url) });
  const { exported } = useAbout();
  useEditor(answer.data, Number(url.line));
  return (
    <Page>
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
              <Onward to={{ view: "flame", search: detail.name }}>In the flame graph</Onward>
              {stacks.base && detail.where !== "ungrouped" && (
                <Onward to={{ view: "tree", leaves: "", transforms: withItem(url.transforms, `focus-${detail.key}`) }}>
                  What has changed in it
                </Onward>
              )}
              {detail.has_code && detail.kind === "managed" && !url.group && !exported && (
                <Onward to={{ asm: url.asm ? "" : "1" }}>{url.asm ? "Callers and lines" : "Machine code"}</Onward>
              )}
              {detail.where !== "ungrouped" && <TransformButtons named={detail} then={{ view: "flame" }} />}
            </p>
            {detail.total > 0 && ELSEWHERE[detail.where] && <p class="warning">{ELSEWHERE[detail.where]}</p>}
            {detail.total === 0 && (
              <p class="warning">It has no frame in this selection. It may be inlined, which does not make it free.</p>
            )}
            {url.asm && <MachineCode name={detail.name} whole={detail.whole} />}
            <div class="columns" hidden={Boolean(url.asm)}>
              <div>
                <Neighbours list={detail.callers} whole={detail.whole} />
                <Neighbours list={detail.callees} whole={detail.whole} />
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
                <Message
                  text={`No source lines: they need the portable PDB of ${detail.module}. Give its folder with --symbols DIR.`}
                />
              </p>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
