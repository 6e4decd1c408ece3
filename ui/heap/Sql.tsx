import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, messageOf } from "../api";
import { countBusy } from "../busy";
import { seconds } from "../format";
import { Link, Page } from "../parts/controls";
import { Failure } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table, type Column } from "../parts/Table";
import { adjust, go, ofTables, useUrl } from "../url";
import { useHeapSummary } from "./objects";

type Row = Record<string, null | number | string>;

interface Result {
  columns: string[];
  has_count: boolean;
  seconds: number;
  table: Paged<Row>;
}

interface Status {
  runs?: boolean;
  result?: Result;
  error?: string;
}

const EXAMPLE =
  "SELECT type, count(*) AS objects, sum(size) AS bytes\nFROM objects WHERE reachable\n" +
  "GROUP BY type ORDER BY bytes DESC LIMIT 20";

function columnsOf({ columns, table }: Result): Column<Row>[] {
  return columns.map((title, index) => ({
    id: String(index),
    title,
    numeric: table.rows.some((row) => typeof row[index] === "number"),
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

/** Unlike other requests, a new query does not wait for the last, which the server then ends. */
function useQuery(): [Status, () => void] {
  const url = useUrl();
  const parameters = { query: url.query, ...ofTables(url) };
  const [status, setStatus] = useState<Status>({});
  const latest = useRef<object | null>(null);
  const run = (): void => {
    const own = (latest.current = {});
    setStatus(({ result }) => ({ runs: true, result }));
    countBusy(1);
    void call<Result>("heap/sql", parameters)
      .then(
        (result) => ({ result }),
        (error) => ({ error: messageOf(error) }),
      )
      .then((outcome) => {
        if (latest.current === own) {
          latest.current = null;
          setStatus(outcome);
        }
        setTimeout(countBusy, 0, -1);
      });
  };
  useLayoutEffect(() => (url.query ? run() : setStatus({})), [JSON.stringify(parameters)]);
  // Nobody waits for the answer once the view is gone.
  useLayoutEffect(() => {
    const leave = (): void => (latest.current ? cancel() : undefined);
    addEventListener("pagehide", leave);
    return () => {
      removeEventListener("pagehide", leave);
      leave();
    };
  }, []);
  return [status, run];
}

export function Sql(): VNode {
  const { query, draft } = useUrl();
  const schema = useHeapSummary().data?.schema;
  // The URL has no empty values, so a draft starts with a mark.
  const typed = draft?.slice(1) ?? query ?? EXAMPLE;
  const [{ runs, result, error }, run] = useQuery();
  const submit = (): void => (typed === query ? run() : go({ query: typed, draft: "" }));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      submit();
    } else if (event.key === "Escape" && runs) {
      cancel();
    }
  };
  return (
    <Page>
      <div onKeyDown={onKeyDown}>
        <textarea
          aria-label="Query"
          rows={6}
          spellcheck={false}
          value={typed}
          onInput={(event) => adjust({ draft: `-${event.currentTarget.value}` })}
        />
        <p class="row">
          <button id="run" class="primary" onClick={submit}>
            Run
          </button>
          <button id="cancel" disabled={!runs} onClick={cancel}>
            Cancel
          </button>
          <span id="outcome" class="muted" role="status">
            {runs ? "Running…" : result ? `It took ${seconds(result.seconds)}.` : "Ctrl+Enter runs it."}
          </span>
        </p>
      </div>
      <details class="muted" open={!query}>
        <summary>Tables and functions</summary>
        <pre>
          {schema?.replaceAll("), ", ")\n")}
          {"\n\nfield(address, name)\ntext(address)"}
        </pre>
      </details>
      {error && <Failure message={error} />}
      {result && (
        <div class={runs ? "stale" : ""}>
          <Table list={result.table} isUncounted={!result.has_count} columns={() => columnsOf(result)} />
        </div>
      )}
    </Page>
  );
}
