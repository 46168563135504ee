import { copyFile, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { build } from "esbuild";

const source = "packages/viewer/src";
const outdir = "dist/viewer";

/** Every file but the page has its content's hash in its name, so that browsers can keep it for good. */
export async function buildViewer(): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: [`${source}/main.tsx`, `${source}/styles/main.css`, `${source}/icon.svg`],
    outdir: `${outdir}/assets`,
    entryNames: "[name]-[hash]",
    assetNames: "[name]-[hash]",
    loader: { ".svg": "copy", ".woff2": "file" },
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox121", "safari17.5"],
    // Core's entry points also export code for Node, which the page does not use and the bundler drops.
    external: ["node:*"],
    metafile: true,
    logLevel: "warning",
  });
  const nodeImport = Object.values(metafile.outputs)
    .flatMap(({ imports }) => imports)
    .find(({ external }) => external);
  if (nodeImport) throw new Error(`The viewer uses code that needs ${nodeImport.path}, which browsers lack.`);
  let page = await readFile(`${source}/index.html`, "utf8");
  for (const name of Object.keys(metafile.outputs).map((path) => basename(path))) {
    page = page.replace(`assets/${name.replace(/-\w+\./, ".")}`, `assets/${name}`);
  }
  await writeFile(`${outdir}/index.html`, page);
  // The font's licence asks to go wherever the font does.
  const licence = createRequire(import.meta.url).resolve("@fontsource-variable/inter/LICENSE");
  await copyFile(licence, `${outdir}/Inter-LICENSE.txt`);
}
