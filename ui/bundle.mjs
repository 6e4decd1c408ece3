// Writes the page, its script and style, and the licences of the libraries in them, into a folder.
import { build } from "esbuild";
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";

const folder = process.argv[2];
const { metafile } = await build({
  entryPoints: { app: "ui/main.tsx" },
  outdir: folder,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: "es2022",
  logLevel: "warning",
});
copyFileSync("ui/index.html", `${folder}/index.html`);

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const licences = [...packages].sort().map((path) => {
  const { name, version } = JSON.parse(readFileSync(`${path}/package.json`, "utf8"));
  const file = readdirSync(path).find((each) => /^licen[sc]e/i.test(each));
  return `${name} ${version}\n\n${readFileSync(`${path}/${file}`, "utf8")}`;
});
writeFileSync(`${folder}/licences.txt`, licences.join(`\n${"-".repeat(80)}\n\n`));
