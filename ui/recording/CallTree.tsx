import type { VNode } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { useAnswer } from "../api";
import { counted } from "../format";
import { Page, Reachable, useOffered } from "../parts/controls";
import { Loaded } from "../parts/notices";
import { Portion } from "../parts/Table";
import { adjust, go, itemsOf, pick, useUrl, useUrlPart, withItem } from "../url";
import { CATEGORIES, ChangeText, FunctionName } from "./names";
import type { Node, Packed } from "./nodes";
import { useSelection } from "./selection";
import { collapsedText, Readout, TreeToolbar, useNodes, useUnfold } from "./treeParts";

const INDENT = 8;

function LeftOut({ node, isTabbed }: { node: Node; isTabbed: boolean }): VNode | null {
  const whole = useUrlPart("whole");
  const canShow = useOffered("whole") && !itemsOf(whole).includes(node.id);
  const left = node.childCount - node.children.length;
  return node.collapsed || node.children.length === 0 || left <= 0 ? null : (
    <span class="muted">
      {" "}
      {counted(left, "lighter row")} not shown{" "}
      {canShow && (
        <button tabIndex={isTabbed ? 0 : -1} onClick={() => adjust({ whole: withItem(whole, node.id) })}>
          Show more
        </button>
      )}
    </span>
  );
}

function Cells({
  node,
  whole,
  isCurrent,
  toggle,
}: {
  node: Node;
  whole: number;
  isCurrent: boolean;
  toggle: () => void;
}): VNode {
  const { format } = useSelection();
  return (
    <>
      <td class="number" data-column="total">
        <Portion part={node.total} whole={whole} text={format(node.total)} />
      </td>
      {node.change && (
        <td class="number" data-column="change">
          <ChangeText change={node.change} />
        </td>
      )}
      {!useUrlPart("leaves") && (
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
          onClick={toggle}
        />
        {node.named && <i class="dot" style={{ background: `var(--${CATEGORIES[node.category]})` }} />}
        {node.named && <FunctionName named={node.named} inlined={node.inlined / node.total} inRow />}
        {node.collapsed && (
          <button class="collapsed" tabIndex={-1} onClick={toggle}>
            {collapsedText(node.collapsed)}
          </button>
        )}
        <LeftOut node={node} isTabbed={isCurrent} />
      </td>
    </>
  );
}

function Rows({ tree }: { tree: Packed }): VNode {
  const url = useUrl();
  const { metric } = useSelection();
  const reach = useContext(Reachable);
  const [root, ...nodes] = useNodes(tree);
  const unfold = useUnfold();
  const [currentId, setCurrentId] = useState(tree.found?.id);
  const current = nodes.find((node) => node.id === currentId) ?? nodes[0] ?? root;
  const rowOf = (id?: string): HTMLElement | null => document.getElementById(`row-${id}`);
  useLayoutEffect(() => {
    setCurrentId(tree.found?.id || currentId);
    rowOf(tree.found?.id)?.scrollIntoView({ block: "center" });
  }, [tree.found?.id]);
  const isOpen = (node: Node): boolean => node.children.length > 0 && !node.collapsed;
  const toggle = (node: Node): void =>
    node.collapsed
      ? unfold(node)
      : adjust({
          opened: withItem(url.opened, node.id, !isOpen(node)),
          closed: withItem(url.closed, node.id, isOpen(node)),
        });
  const onKeyDown = (event: KeyboardEvent): void => {
    const moveTo = (node?: Node): void => rowOf(node?.id)?.focus();
    const place = { view: "function", key: current.named?.key, metric };
    const action = {
      ArrowUp: () => moveTo(nodes[nodes.indexOf(current) - 1]),
      ArrowDown: () => moveTo(nodes[nodes.indexOf(current) + 1]),
      ArrowLeft: () => (isOpen(current) ? toggle(current) : moveTo(current.parent)),
      ArrowRight: () => (isOpen(current) || current.childCount === 0 ? moveTo(current.children[0]) : toggle(current)),
      Enter: () => (current.collapsed ? toggle(current) : reach(place) && go(place)),
    }[event.key];
    if (action && !event.altKey && !(event.key === "Enter" && event.target instanceof HTMLButtonElement)) {
      event.preventDefault();
      action();
    }
  };
  return (
    <>
      <TreeToolbar packed={tree}>
        <LeftOut node={root} isTabbed />
        {tree.cut && <span class="warning">There are too many rows to show. Close some.</span>}
      </TreeToolbar>
      <Page>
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
                aria-expanded={node.childCount > 0 ? isOpen(node) : undefined}
                aria-selected={node === current}
                tabIndex={node === current ? 0 : -1}
                onFocusIn={() => setCurrentId(node.id)}
              >
                <Cells node={node} whole={root.total} isCurrent={node === current} toggle={() => toggle(node)} />
              </tr>
            ))}
          </tbody>
        </table>
      </Page>
      <Readout node={current} whole={root.total} />
    </>
  );
}

export function CallTree(): VNode {
  const answer = useAnswer<Packed>("recording/tree", {
    ...useSelection().stacks,
    ...pick(useUrl(), "leaves", "opened", "closed", "whole", "search", "match"),
  });
  return <Loaded answer={answer}>{(tree) => <Rows tree={tree} />}</Loaded>;
}
