// Writes the viewer's page, its script and style, the licences of the libraries in them, and the two pages of
// exports into a folder.
import { build } from "esbuild";
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";

const folder = process.argv[2];
const options = {
  outdir: folder,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: "es2022",
  logLevel: "warning",
};

function licencesOf({ metafile }) {
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const licences = [...packages].sort().map((path) => {
    const { name, version } = JSON.parse(readFileSync(`${path}/package.json`, "utf8"));
    const file = readdirSync(path).find((each) => /^licen[sc]e/i.test(each));
    return `${name} ${version}\n\n${readFileSync(`${path}/${file}`, "utf8")}`;
  });
  return licences.join(`\n${"-".repeat(80)}\n\n`);
}

writeFileSync(`${folder}/licences.txt`, licencesOf(await build({ ...options, entryPoints: { app: "ui/main.ts" } })));
copyFileSync("ui/index.html", `${folder}/index.html`);

for (const [name, entry] of Object.entries({ "flame_graph.html": "main.tsx", "page.html": "page.ts" })) {
  const exported = await build({ ...options, entryPoints: [`ui/export/${entry}`], write: false });
  const part = (ending) => exported.outputFiles.find(({ path }) => path.endsWith(ending)).text;
  writeFileSync(
    `${folder}/${name}`,
    readFileSync(`ui/export/${name}`, "utf8")
      .replace("@STYLE@", () => part(".css"))
      .replace("@SCRIPT@", () => `/*\n${licencesOf(exported)}*/\n${part(".js")}`),
  );
}
