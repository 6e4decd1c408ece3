import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, messageOf } from "../api";
import { counted, seconds } from "../format";
import { Link } from "../parts/controls";
import { Failure } from "../parts/notices";
import { Table, type Column } from "../parts/Table";
import { go, useUrl } from "../url";
import { useHeapSummary } from "./objects";

type Cell = null | number | string;

interface Result {
  columns: string[];
  rows: Cell[][];
  more: boolean;
  seconds: number;
}

const EXAMPLE =
  "SELECT type, count(*) AS objects, sum(size) AS bytes\nFROM objects WHERE reachable\n" +
  "GROUP BY type ORDER BY bytes DESC LIMIT 20";

function columnsOf({ columns, rows }: Result): Column<Cell[]>[] {
  return columns.map((title, index) => ({
    id: `c${index}`,
    title,
    numeric: rows.some((row) => typeof row[index] === "number"),
    value: (row) => row[index] ?? "",
    cell: ({ [index]: cell }) =>
      cell === null ? (
        <span class="muted">NULL</span>
      ) : /^0x[0-9a-f]{6,16}$/.test(String(cell)) ? (
        <Link to={{ view: "object", subject: String(cell) }}>{cell}</Link>
      ) : (
        cell
      ),
  }));
}

function cancel(): void {
  navigator.sendBeacon("api/heap/cancel");
}

export function Sql(): VNode {
  const { query } = useUrl();
  const schema = useHeapSummary().data?.schema;
  const [typed, setTyped] = useState(query ?? EXAMPLE);
  const [status, setStatus] = useState<{ runs?: boolean; result?: Result; error?: string }>({});
  const latest = useRef<object | null>(null);
  const run = (text: string): void => {
    const own = (latest.current = {});
    setStatus({ runs: true });
    void call<Result>("heap/sql", { query: text })
      .then(
        (result) => ({ result }),
        (error) => ({ error: messageOf(error) }),
      )
      .then((outcome) => {
        if (latest.current === own) {
          latest.current = null;
          setStatus(outcome);
        }
      });
  };
  useLayoutEffect(() => {
    if (query) {
      setTyped(query);
      run(query);
    }
  }, [query]);
  // Nobody waits for the answer once the view is gone.
  useLayoutEffect(() => {
    const leave = (): void => (latest.current ? cancel() : undefined);
    addEventListener("pagehide", leave);
    return () => {
      removeEventListener("pagehide", leave);
      leave();
    };
  }, []);
  const submit = (): void => (typed === query ? run(typed) : go({ query: typed, result_sort: "" }));
  const { result } = status;
  return (
    <div
      class="page"
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
          submit();
        } else if (event.key === "Escape" && status.runs) {
          cancel();
        }
      }}
    >
      <textarea
        aria-label="Query"
        rows={6}
        spellcheck={false}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <p class="row">
        <button id="run" class="primary" onClick={submit}>
          Run
        </button>
        <button id="cancel" disabled={!status.runs} onClick={cancel}>
          Cancel
        </button>
        <span id="outcome" class="muted" role="status">
          {status.runs
            ? "Running…"
            : result
              ? `${result.more ? "The first " : ""}${counted(result.rows.length, "row")}, in ${seconds(result.seconds)}`
              : "One SELECT. Ctrl+Enter runs it."}
        </span>
      </p>
      <details class="muted" open={!query}>
        <summary>Tables and functions</summary>
        <pre>
          {schema?.replaceAll("), ", ")\n")}
          {"\n\nfield(address, name)\ntext(address)"}
        </pre>
      </details>
      {status.error && <Failure message={status.error} />}
      {result && <Table name="result" rows={result.rows} columns={() => columnsOf(result)} page={250} />}
    </div>
  );
}
