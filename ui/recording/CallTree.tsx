import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useAnswer } from "../api";
import { counted } from "../format";
import { Loaded } from "../parts/notices";
import { Portion } from "../parts/Table";
import { adjust, go, pick, useUrl } from "../url";
import { Direction, Found } from "./FlameGraph";
import { CATEGORIES, ChangeText, FunctionName } from "./names";
import { unpack, type Node, type Packed } from "./nodes";
import { useSelection } from "./selection";

const INDENT = 8;

function Rows({ tree }: { tree: Packed }): VNode {
  const url = useUrl();
  const { format } = useSelection();
  const [root, ...nodes] = useMemo(() => unpack(tree), [tree]);
  const [currentId, setCurrentId] = useState("");
  const current = nodes.find((node) => node.id === currentId) ?? nodes[0];
  const toggle = ({ id }: Node): void => {
    const ids = url.toggled?.split(".") ?? [];
    adjust({ toggled: (ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id]).join(".") });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const isOpen = current.children.length > 0;
    const moveTo = (node?: Node): void => document.getElementById(`row-${node?.id}`)?.focus();
    const action = {
      ArrowUp: () => moveTo(nodes[nodes.indexOf(current) - 1]),
      ArrowDown: () => moveTo(nodes[nodes.indexOf(current) + 1]),
      ArrowLeft: () => (isOpen ? toggle(current) : moveTo(current.parent)),
      ArrowRight: () => (isOpen || current.childCount === 0 ? moveTo(current.children[0]) : toggle(current)),
      Enter: () => go({ view: "function", key: current.named?.key }),
    }[event.key];
    if (action && !event.altKey) {
      event.preventDefault();
      action();
    }
  };
  const leftOut = (node: Node): VNode | false =>
    node.children.length > 0 &&
    node.childCount > node.children.length && (
      <span class="muted"> {counted(node.childCount - node.children.length, "lighter row")} not shown</span>
    );
  return (
    <>
      <div class="toolbar">
        <Direction />
        <Found found={tree.found} whole={root.total} />
        {leftOut(root)}
      </div>
      <div class="page">
        <table id="tree" role="treegrid" aria-label="Call tree" onKeyDown={onKeyDown}>
          <thead>
            <tr>
              <th class="number">Total</th>
              {root.change && <th class="number">Change</th>}
              {!url.leaves && <th class="number">Self</th>}
              <th>Function</th>
            </tr>
          </thead>
          <tbody>
            {nodes.map((node) => (
              <tr
                key={node.id}
                id={`row-${node.id}`}
                aria-level={node.depth}
                aria-expanded={node.childCount > 0 ? node.children.length > 0 : undefined}
                tabIndex={node === current ? 0 : -1}
                onFocus={() => setCurrentId(node.id)}
              >
                <td class="number" data-column="total">
                  <Portion part={node.total} whole={root.total} text={format(node.total)} />
                </td>
                {node.change && (
                  <td class="number">
                    <ChangeText change={node.change} />
                  </td>
                )}
                {!url.leaves && (
                  <td class="number" data-column="self">
                    <span data-value={node.self}>{node.self > 0 && format(node.self)}</span>
                  </td>
                )}
                <td data-column="name" style={{ paddingLeft: `${node.depth * INDENT - INDENT}px` }}>
                  <button
                    class="twist"
                    tabIndex={-1}
                    disabled={node.childCount === 0}
                    aria-label="Open or close"
                    onClick={() => toggle(node)}
                  />
                  <i class="dot" style={{ background: `var(--${CATEGORIES[node.category]})` }} />
                  {node.named && <FunctionName named={node.named} inlined={node.inlined / node.total} inRow />}
                  {leftOut(node)}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

export function CallTree(): VNode {
  const answer = useAnswer<Packed>("recording/tree", {
    ...useSelection().stacks,
    ...pick(useUrl(), "leaves", "toggled", "search"),
  });
  return <Loaded answer={answer}>{(tree) => <Rows tree={tree} />}</Loaded>;
}
