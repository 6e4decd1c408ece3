import type { ComponentChildren, VNode } from "preact";
import { count, share } from "../format";
import { adjust, useUrlPart } from "../url";
import { Pager, usePage, valueAt, type Paged } from "./paging";

/** Where a value is in a row, such as "site.function". The server sorts by it. */
type Path<Row> = (keyof Row & string) | `${keyof Row & string}.${string}`;

export interface Column<Row> {
  id: Path<Row>;
  title: string;
  /** Without it, the value is shown as it is. */
  cell?: (row: Row) => ComponentChildren;
  numeric?: boolean;
  hint?: string;
  isUnsorted?: boolean;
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
  /** A row that lacks the value has an empty cell. */
  numbers: (id: Path<Row>, title: string, format?: Format) => Column<Row>;
  /** An amount, and its share of a whole as a number and a bar. */
  portions: (id: Path<Row>, title: string, whole: number, format: Format) => Column<Row>;
}

function makers<Row>(): Makers<Row> {
  const column = (id: Path<Row>, title: string, show: (value: number) => VNode): Column<Row> => ({
    id,
    title,
    numeric: true,
    cell: (row) => typeof valueAt(row, id) === "number" && show(valueAt(row, id) as number),
  });
  return {
    numbers: (id, title, format = count) =>
      column(id, title, (value) => <span data-value={value}>{format(value)}</span>),
    portions: (id, title, whole, format) =>
      column(id, title, (value) => <Portion part={value} whole={whole} text={format(value)} />),
  };
}

interface Props<Row> {
  list: Paged<Row>;
  columns: (of: Makers<Row>) => (Column<Row> | false)[];
  noun?: string;
  isUncounted?: boolean;
}

export function Table<Row>(props: Props<Row>): VNode {
  const page = usePage(props.list);
  const { name, sort } = page;
  const chosen = useUrlPart(`${name}_sort`);
  const columns = props.columns(makers()).filter((column) => column !== false);
  const heading = (column: Column<Row>): VNode => {
    const [up, down] = [column.id, `-${column.id}`];
    const [first, second] = column.numeric ? [down, up] : [up, down];
    // The third click brings back the usual order.
    const next = sort === first ? second : chosen === second ? "" : first;
    const isSorted = !column.isUnsorted && (sort === up || sort === down);
    return (
      <th
        key={column.id + column.title}
        class={column.numeric ? "number" : ""}
        title={column.hint}
        aria-sort={!isSorted ? undefined : sort === up ? "ascending" : "descending"}
      >
        {column.isUnsorted ? (
          column.title
        ) : (
          <button onClick={() => adjust({ [`${name}_sort`]: next })}>{column.title}</button>
        )}
      </th>
    );
  };
  return (
    <Pager page={page} noun={props.noun} isUncounted={props.isUncounted}>
      <table id={name} hidden={page.count === 0}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {page.rows.map((row) => (
            <tr>
              {columns.map((column) => (
                <td class={column.numeric ? "number" : ""} data-column={column.isUnsorted ? undefined : column.id}>
                  {column.cell ? column.cell(row) : String(valueAt(row, column.id) ?? "")}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Pager>
  );
}
