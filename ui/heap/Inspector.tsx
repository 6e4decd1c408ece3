import type { VNode } from "preact";
import { useAnswer } from "../api";
import { bytes, count, counted } from "../format";
import { Link } from "../parts/controls";
import { Empty, Loaded } from "../parts/notices";
import { adjust, useUrl } from "../url";
import { GENERATIONS, ObjectLink, WORKING, type HeapObject, type Placed } from "./objects";
import { Subject } from "./Paths";

/** As a debugger shows it. Its text is null if it is not known. */
interface Value {
  name: string;
  text: string | null;
  object: HeapObject | null;
  members: Value[];
  key: Value | null;
}

interface Inside extends Placed {
  has_values: boolean;
  summary: string;
  fields: Value[];
  count: number | null;
  items: Value[] | null;
  more: boolean;
  referrer_count: number;
  referrers: { object: HeapObject; field: string; reachable: boolean }[];
  roots: string[];
}

function Shown({ value: { text, object, members } }: { value: Value }): VNode {
  if (text === null) {
    return <span class="muted">not known</span>;
  }
  return (
    <>
      {object && <ObjectLink object={object} />} {object?.type !== "System.String" && <code>{text}</code>}
      {members.map((member) => (
        <div>
          {member.name} = <Shown value={member} />
        </div>
      ))}
    </>
  );
}

function Items({ inside }: { inside: Inside }): VNode {
  const { rows = "100" } = useUrl();
  return (
    <>
      <h2>{inside.count === null ? "The items that hold a reference" : counted(inside.count, "item")}</h2>
      <table id="items">
        <tbody>
          {inside.items?.map((item) => (
            <tr>
              <td>{item.key ? <Shown value={item.key} /> : inside.count !== null && item.name}</td>
              <td>
                <Shown value={item} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {inside.more && (
        <p>
          <button onClick={() => adjust({ rows: String(Number(rows) * 4) })}>Show more</button>
        </p>
      )}
    </>
  );
}

function Holders({ inside: { roots, referrers, referrer_count: all } }: { inside: Inside }): VNode {
  return (
    <>
      <h2>Referred to by</h2>
      <table id="referrers">
        <tbody>
          {roots.map((root) => (
            <tr>
              <td>root</td>
              <td>{root}</td>
            </tr>
          ))}
          {referrers.map(({ object, field, reachable }) => (
            <tr>
              <td>{field}</td>
              <td>
                <ObjectLink object={object} />
                {!reachable && <span class="tag">dead</span>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {all > referrers.length && <p class="muted">and {count(all - referrers.length)} more</p>}
      {all + roots.length === 0 && <p class="muted">Nothing.</p>}
    </>
  );
}

export function Inspector(): VNode {
  const { subject, rows } = useUrl();
  const answer = useAnswer<Inside>(subject ? "heap/object" : null, { subject, limit: rows });
  return (
    <>
      <Subject />
      {!subject && <Empty>Name an address, or a type for its object that retains most.</Empty>}
      {subject && (
        <div class="page">
          <Loaded answer={answer} what={WORKING}>
            {(inside) => (
              <>
                <h2 class="subject">
                  {inside.address} {inside.type}
                </h2>
                <p class="row" id="object">
                  <span>
                    {bytes(inside.size)}
                    {inside.generation !== null && ` in ${GENERATIONS[inside.generation]}`}
                  </span>
                  {inside.reachable ? (
                    <span>
                      retains <b data-value={inside.retained}>{bytes(inside.retained)}</b>
                    </span>
                  ) : (
                    <b>dead</b>
                  )}
                  <Link to={{ view: "paths", subject: inside.address }}>What holds it →</Link>
                  <Link to={{ view: "treemap", root: inside.address }}>What it retains →</Link>
                  <Link to={{ view: "objects", subject: inside.type }}>Others of its type →</Link>
                </p>
                {!inside.has_values && (
                  <p class="muted">The snapshot was taken without the values of strings and fields.</p>
                )}
                {inside.text === undefined && inside.summary && <pre id="summary">{inside.summary}</pre>}
                {inside.text !== undefined && <pre id="text">{inside.text}</pre>}
                {inside.text !== undefined && inside.text.length < (inside.length ?? 0) && (
                  <p class="muted">
                    The first of {counted(inside.length ?? 0, "character")}. <code>heap inspect</code> prints all.
                  </p>
                )}
                {inside.fields.length > 0 && (
                  <>
                    <h2>Fields</h2>
                    <table id="fields">
                      <tbody>
                        {inside.fields.map((field) => (
                          <tr>
                            <td>{field.name}</td>
                            <td>
                              <Shown value={field} />
                            </td>
                          </tr>
                        ))}
                      </tbody>
                    </table>
                  </>
                )}
                {inside.items && <Items inside={inside} />}
                <Holders inside={inside} />
              </>
            )}
          </Loaded>
        </div>
      )}
    </>
  );
}
