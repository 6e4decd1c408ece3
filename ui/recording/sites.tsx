import type { VNode } from "preact";
import { fileName } from "../format";
import { Link } from "../parts/controls";
import type { Column } from "../parts/Table";
import type { Site } from "./fields";

export function MethodLink({ name }: { name: string }): VNode {
  return <Link to={{ view: "function", name, group: "" }}>{name}</Link>;
}

export function SiteLink({ site }: { site: Site }): VNode {
  return (
    <span class="name">
      <MethodLink name={site.function} />
      {site.file && (
        <span class="muted">
          {" "}
          {fileName(site.file)}:{site.line}
        </span>
      )}
    </span>
  );
}

export function siteColumn<Row>(title: string, siteOf: (row: Row) => Site | null): Column<Row> {
  return {
    id: "site",
    title,
    value: (row) => siteOf(row)?.function ?? "",
    cell: (row) => {
      const site = siteOf(row);
      return site && <SiteLink site={site} />;
    },
  };
}
