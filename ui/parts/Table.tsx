import {
  createSortedRowModel,
  rowSortingFeature,
  tableFeatures,
  useTable,
  type ColumnDef,
} from "@tanstack/preact-table";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count, counted, share } from "../format";
import { adjust, useUrlPart } from "../url";

export interface Column<Row> {
  id: string;
  title: string;
  /** What it is sorted by, and shows unless it has a `cell`. */
  value: (row: Row) => number | string;
  cell?: (row: Row) => ComponentChildren;
  numeric?: boolean;
  hint?: string;
}

export function Portion({ part, whole, text }: { part: number; whole: number; text: string }): VNode {
  return (
    <span class="portion" data-value={part} style={{ "--share": share(part, whole) }}>
      <span>{text}</span>
      <span>{share(part, whole)}</span>
    </span>
  );
}

type Format = (size: number) => string;

export interface Makers<Row> {
  numbers: (id: string, title: string, value: (row: Row) => number, format?: Format) => Column<Row>;
  /** An amount, and its share of a whole as a number and a bar. */
  portions: (id: string, title: string, value: (row: Row) => number, whole: number, format: Format) => Column<Row>;
}

function makers<Row>(): Makers<Row> {
  return {
    numbers: (id, title, value, format = count) => ({
      id,
      title,
      value,
      numeric: true,
      cell: (row) => <span data-value={value(row)}>{format(value(row))}</span>,
    }),
    portions: (id, title, value, whole, format) => ({
      id,
      title,
      value,
      numeric: true,
      cell: (row) => <Portion part={value(row)} whole={whole} text={format(value(row))} />,
    }),
  };
}

const features = tableFeatures({ rowSortingFeature, sortedRowModel: createSortedRowModel() });

interface Props<Row> {
  /** Its order is in the URL as NAME_sort: a column, with a minus before it for the largest first. */
  name: string;
  rows: Row[];
  columns: (of: Makers<Row>) => Column<Row>[];
  sort?: string;
  page?: number;
  /** How many there are, if the rows are only the largest. */
  total?: number;
  /** The rows come sorted, and this asks for more. */
  more?: () => void;
}

export function Table<Row extends object>(props: Props<Row>): VNode {
  const { name, rows, sort, page = 100, total, more } = props;
  const columns = props.columns(makers());
  const order = useUrlPart(`${name}_sort`) ?? sort ?? "";
  const [most, setMost] = useState(page);
  const definitions = useMemo(
    () =>
      columns.map((column): ColumnDef<typeof features, object> => ({
        id: column.id,
        accessorFn: (row) => column.value(row as Row),
        sortFn: (one, other) => {
          const [first, second] = [one, other].map((row) => column.value(row.original as Row));
          return first < second ? -1 : first > second ? 1 : 0;
        },
      })),
    [columns.map((column) => column.id).join(), rows],
  );
  const sorting = useMemo(
    () =>
      columns
        .filter((column) => column.id === order.replace(/^-/, ""))
        .map((column) => ({ id: column.id, desc: order.startsWith("-") })),
    [order, definitions],
  );
  const table = useTable({
    features,
    columns: definitions,
    data: rows as object[],
    state: { sorting },
    manualSorting: Boolean(more),
  });
  const shown = table.getRowModel().rows.slice(0, more ? undefined : most);
  const heading = (column: Column<Row>): VNode => {
    const [up, down] = [column.id, `-${column.id}`];
    const next = order === down || (order !== up && !column.numeric) ? up : down;
    return (
      <th
        key={column.id}
        class={column.numeric ? "number" : ""}
        title={column.hint}
        aria-sort={order === up ? "ascending" : order === down ? "descending" : undefined}
      >
        <button onClick={() => adjust({ [`${name}_sort`]: next })}>{column.title}</button>
      </th>
    );
  };
  const all = total ?? rows.length;
  return (
    <div class="table">
      <table id={name}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {shown.map(({ original }) => (
            <tr>
              {columns.map((column) => (
                <td class={column.numeric ? "number" : ""} data-column={column.id}>
                  {(column.cell ?? column.value)(original as Row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {shown.length < all && (
        <p class="muted row">
          {count(shown.length)} of {counted(all, "row")}
          {(more || shown.length < rows.length) && (
            <button onClick={more ?? (() => setMost(most * 4))}>Show more</button>
          )}
        </p>
      )}
    </div>
  );
}
