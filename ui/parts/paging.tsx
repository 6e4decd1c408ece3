// A list of which the server sends one page: how many rows it has, and the controls that ask for others.
import type { ComponentChildren, VNode } from "preact";
import { count, counted } from "../format";
import { adjust, useUrlPart } from "../url";
import { Search } from "./controls";

/** As src/serve/table.h describes it. */
export interface Paged<Row> {
  name: string;
  /** The name of its search in the URL. */
  search: string;
  sort: string;
  count: number;
  /** How many of them can be shown. */
  held: number;
  matched: number;
  first: number;
  size: number;
  /** Then it is sorted, searched and cut here. */
  has_all_rows: boolean;
  /** Its rows are the same few kinds in every answer, so there is nothing to count or search. */
  is_fixed?: boolean;
  rows: Row[];
}

const FEWEST_SEARCHED = 6;
const MOST_ON_A_PAGE = 10_000;

/** For a short list that is a part of another answer. */
export function allOf<Row>(name: string, rows: Row[], sort = ""): Paged<Row> {
  const sizes = { count: rows.length, held: rows.length, matched: rows.length, first: 0, size: 100 };
  return { ...sizes, name, search: `${name}_search`, sort, has_all_rows: true, is_fixed: rows.length <= 20, rows };
}

/** A path is like "site.function". */
export function valueAt(row: unknown, path: string): unknown {
  return path.split(".").reduce((value, step) => (value as Record<string, unknown> | null | undefined)?.[step], row);
}

function hasText(value: unknown, text: string): boolean {
  return typeof value === "object" && value !== null
    ? Object.entries(value).some(([name, each]) => !["key", "stack", "stacks"].includes(name) && hasText(each, text))
    : typeof value === "string" && value.toLowerCase().includes(text);
}

function sorted<Row>(rows: Row[], order: string): Row[] {
  const sign = order.startsWith("-") ? -1 : 1;
  const keyOf = (row: Row): number | string => {
    const value = valueAt(row, order.replace(/^-/, "")) ?? -Infinity;
    return typeof value === "number" ? value : String(value).toLowerCase();
  };
  return rows.toSorted((one, other) => (keyOf(one) < keyOf(other) ? -sign : keyOf(one) > keyOf(other) ? sign : 0));
}

export function usePage<Row>(list: Paged<Row>): Paged<Row> {
  const search = useUrlPart(list.search)?.toLowerCase() ?? "";
  const sort = useUrlPart(`${list.name}_sort`) ?? list.sort;
  const size = Number(useUrlPart(`${list.name}_rows`)) || list.size;
  const wanted = Number(useUrlPart(`${list.name}_first`)) || 0;
  if (!list.has_all_rows) {
    return list;
  }
  const found = search ? list.rows.filter((row) => hasText(row, search)) : list.rows;
  const rows = sort === list.sort && !search && !sort ? found : sorted(found, sort);
  const first = wanted < rows.length ? wanted : 0;
  return { ...list, sort, size, first, matched: rows.length, rows: rows.slice(first, first + size) };
}

interface Props {
  page: Paged<unknown>;
  noun?: string;
  /** There are more than were counted. */
  isUncounted?: boolean;
  children: ComponentChildren;
}

export function Pager({ page, noun = "row", isUncounted, children }: Props): VNode {
  const { name, first, size, matched, held, rows } = page;
  const search = useUrlPart(page.search);
  const end = first + rows.length;
  const all = `${isUncounted ? "more than " : ""}${counted(isUncounted ? held : page.count, noun)}`;
  const turn = (label: string, to: number): VNode => {
    const exists = to > -size && to < matched && to !== first;
    return (
      <button aria-disabled={!exists} onClick={() => exists && adjust({ [`${name}_first`]: to > 0 ? String(to) : "" })}>
        {label}
      </button>
    );
  };
  return (
    <div class="table" data-table={name}>
      <div class="row pager" hidden={page.is_fixed}>
        {page.search === `${name}_search` && (page.count >= FEWEST_SEARCHED || search) && (
          <Search name={page.search} hint="Search" label={`Search these ${noun}s`} />
        )}
        <span class="muted count" role="status" data-count={page.count} data-matched={matched}>
          {rows.length < matched && `${count(first + 1)} to ${count(end)} of `}
          {search ? `${count(matched)} that match, of ${all}` : all}
          {held < page.count && `. Only the first ${count(held)} can be shown.`}
        </span>
        {rows.length < matched && (
          <>
            {turn("Previous", first > 0 ? Math.max(first - size, 0) : first)}
            {turn("Next", end)}
          </>
        )}
      </div>
      {children}
      {end < matched && (
        <p class="muted row">
          and {count(matched - end)} more
          {size < MOST_ON_A_PAGE && (
            <button
              class="more"
              onClick={() => adjust({ [`${name}_rows`]: String(Math.min(size * 4, MOST_ON_A_PAGE)) })}
            >
              Show more
            </button>
          )}
        </p>
      )}
    </div>
  );
}

/** Rows that are too rich for a table. */
export function Cards<Row>(props: { list: Paged<Row>; noun: string; children: (row: Row) => VNode }): VNode {
  const page = usePage(props.list);
  return (
    <Pager page={page} noun={props.noun}>
      {page.rows.map(props.children)}
    </Pager>
  );
}
