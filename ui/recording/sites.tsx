import type { VNode } from "preact";
import { InSource } from "../editor";
import { fileName } from "../format";
import { Link } from "../parts/controls";
import { valueAt } from "../parts/paging";
import type { Column } from "../parts/Table";
import type { State } from "../url";
import type { Site } from "./fields";
import { useSelection } from "./selection";

/** The line in its function's view, under the metric in which it has weight. */
export function placeOfSite(site: Site, metric?: string): State {
  return { view: "function", name: site.function, line: site.file ? String(site.line) : "", ...(metric && { metric }) };
}

export function SiteLink({ site, also }: { site: Site; also?: State }): VNode {
  return (
    <span class="name">
      <Link to={{ ...placeOfSite(site, useSelection().metric), ...also }}>{site.function}</Link>
      {site.file && (
        <span class="muted">
          {" "}
          <InSource file={site.file} line={site.line ?? 1}>
            {fileName(site.file)}:{site.line}
          </InSource>
        </span>
      )}
    </span>
  );
}

export function MethodLink({ name, text = name }: { name: string; text?: string }): VNode {
  return (
    <span class="name">
      <Link to={{ view: "function", name, metric: useSelection().metric }}>{text}</Link>
    </span>
  );
}

/** The site is the row itself, or else its field `site`. */
export function siteColumn<Row extends Site | { site: Site | null }>(
  id: "function" | "site.function",
  title: string,
  also?: State,
): Column<Row> {
  const cell = (row: Row): VNode | null => {
    const site = (id === "function" ? row : valueAt(row, "site")) as Site | null;
    return site && <SiteLink site={site} also={also} />;
  };
  return { id, title, cell } as Column<Row>;
}
