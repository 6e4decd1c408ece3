import type { VNode } from "preact";
import { useAnswer } from "../api";
import { bytes, counted } from "../format";
import { Onward, Page } from "../parts/controls";
import { Message } from "../parts/Message";
import { Empty, Loaded } from "../parts/notices";
import type { Paged } from "../parts/paging";
import { Table } from "../parts/Table";
import { ofTables, useUrl } from "../url";
import { GENERATIONS, ObjectLink, ThreadLink, ValueText, WORKING } from "./objects";
import type { HeapObject, Placed, Value } from "./objects";
import { Subject } from "./Paths";

interface Root {
  name: string;
  thread: number | null;
}

interface Inside extends Placed {
  has_values: boolean;
  summary: string;
  fields: Paged<Value>;
  count: number | null;
  items: Paged<Value> | null;
  referrers: Paged<{ object: HeapObject; field: string; reachable: boolean }>;
  roots: Paged<Root>;
}

function Items({ items, isCounted }: { items: Paged<Value>; isCounted: boolean }): VNode {
  const hasKeys = items.rows.some((item) => item.key);
  return (
    <>
      <h2>{isCounted ? (hasKeys ? "Entries" : "Items") : "The items that hold a reference"}</h2>
      <Table
        list={items}
        noun="item"
        columns={() => [
          (hasKeys || isCounted) && {
            id: "key.text",
            title: hasKeys ? "Key" : "Index",
            cell: (item) => (item.key ? <ValueText value={item.key} /> : item.name),
          },
          { id: "text", title: "Value", cell: (item) => <ValueText value={item} /> },
        ]}
      />
    </>
  );
}

function Holders({ inside: { roots, referrers } }: { inside: Inside }): VNode {
  return (
    <>
      <h2>Referenced by</h2>
      {roots.count > 0 && (
        <Table<Root>
          list={roots}
          noun="root"
          columns={() => [
            { id: "name", title: "Root" },
            roots.rows.some((root) => root.thread) && {
              id: "thread",
              title: "Of",
              cell: ({ thread }) => thread && <ThreadLink id={thread} />,
            },
          ]}
        />
      )}
      {referrers.count > 0 && (
        <Table
          list={referrers}
          noun="reference"
          columns={() => [
            { id: "field", title: "Field" },
            {
              id: "object.type",
              title: "Object",
              cell: ({ object, reachable }) => (
                <>
                  <ObjectLink object={object} />
                  {!reachable && <span class="tag">dead</span>}
                </>
              ),
            },
          ]}
        />
      )}
      {referrers.count + roots.count === 0 && <p class="muted">Nothing.</p>}
    </>
  );
}

function Contents({ inside }: { inside: Inside }): VNode {
  const { address, text, length = 0 } = inside;
  return (
    <>
      <h2 class="subject">
        {address} {inside.type}
      </h2>
      <p class="row" id="object">
        <span>
          {bytes(inside.size)}
          {inside.generation !== null && ` in ${GENERATIONS[inside.generation]}`}
        </span>
        {inside.reachable ? (
          <>
            <span>
              retains <b data-value={inside.retained}>{bytes(inside.retained)}</b>
            </span>
            <Onward to={{ view: "paths", subject: address }}>Paths to roots</Onward>
            <Onward to={{ view: "treemap", root: address }}>What it retains</Onward>
          </>
        ) : (
          <b>dead</b>
        )}
        <Onward to={{ view: "objects", subject: inside.type }}>Others of its type</Onward>
      </p>
      {!inside.has_values && <p class="muted">The snapshot was taken without the values of strings and fields.</p>}
      {text === undefined ? inside.summary && <pre id="summary">{inside.summary}</pre> : <pre id="text">{text}</pre>}
      {text !== undefined && text.length < length && (
        <p class="muted">
          <Message text={`The start of ${counted(length, "character")}. \`clrscope heap inspect\` prints all.`} />
        </p>
      )}
      {inside.items && <Items items={inside.items} isCounted={inside.count !== null} />}
      {inside.fields.count > 0 && (
        <>
          <h2>Fields</h2>
          <Table
            list={inside.fields}
            noun="field"
            columns={() => [
              { id: "name", title: "Field" },
              { id: "text", title: "Value", cell: (field) => <ValueText value={field} /> },
            ]}
          />
        </>
      )}
      <Holders inside={inside} />
    </>
  );
}

export function Inspector(): VNode {
  const url = useUrl();
  const { subject } = url;
  const answer = useAnswer<Inside>(subject ? "heap/object" : null, { subject, ...ofTables(url) });
  return (
    <>
      <Subject />
      {subject ? (
        <Page>
          <Loaded answer={answer} what={WORKING}>
            {(inside) => <Contents inside={inside} />}
          </Loaded>
        </Page>
      ) : (
        <Empty>Name an address, or a type for its object that retains most.</Empty>
      )}
    </>
  );
}
