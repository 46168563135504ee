import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, posix, relative, sep } from "node:path";
import { promisify } from "node:util";

const outdir = "dist/types";
const entryPoints = ["packages/sdk/src/index.ts", "infra/src/index.ts"];
const { resolve } = createRequire(import.meta.url);

/**
 * Writes the types of the SDK and the construct. Users install neither the workspaces nor zod, which are bundled,
 * so their declarations are shipped too, and imports of them by name become relative paths.
 */
export async function buildDeclarations(): Promise<void> {
  const emitted = await mkdtemp(join(tmpdir(), "trajectory-types-"));
  try {
    const tsc = join(dirname(resolve("typescript/package.json")), "bin/tsc");
    await promisify(execFile)(process.execPath, [tsc, "-p", "tsconfig.types.json", "--outDir", emitted]);
    await rm(outdir, { recursive: true, force: true });
    await shipReachable(emitted);
  } finally {
    await rm(emitted, { recursive: true });
  }
}

/** Copies the declarations that the entry points lead to. */
async function shipReachable(emitted: string): Promise<void> {
  // A Set's loop also visits what is added to it meanwhile.
  const sources = new Set(entryPoints);
  const importedFile = (name: string, importer: string): string | undefined => {
    if (name.startsWith(".")) return posix.join(posix.dirname(importer), name.replace(/\.js$/, ".ts"));
    return name === "zod" ? "zod/index.ts" : undefined;
  };
  for (const source of sources) {
    const file = source.replace(/\.ts$/, ".d.ts");
    const text = await readFile(join(file.startsWith("zod/") ? "node_modules" : emitted, file), "utf8");
    const relinked = bypassEntryPoints(text, source).replace(
      /(?<=^(?:import|export) .*from "|\bimport\(")[^"]+/gm,
      (name) => {
        const imported = importedFile(name, source);
        if (!imported) return name;
        sources.add(imported);
        return `./${posix.relative(posix.dirname(source), imported).replace(/\.ts$/, ".js")}`;
      },
    );
    await mkdir(dirname(join(outdir, file)), { recursive: true });
    await writeFile(join(outdir, file), relinked);
  }
  await cp("node_modules/zod/LICENSE", join(outdir, "zod/LICENSE"));
}

/**
 * Points each import from a workspace at the file that declares the name. An entry point also exports much else,
 * whose types need Node's and other libraries', which the SDK's users may not have.
 */
function bypassEntryPoints(text: string, importer: string): string {
  const fileOf = (entryName: string, name: string): string => {
    const entry = resolve(entryName);
    const reexport = new RegExp(`\\b${name}\\b[^{}]*\\} from "([^"]+)"`);
    const [, file] = reexport.exec(readFileSync(entry, "utf8")) ?? [];
    if (!file) throw new Error(`${importer} imports ${name}, which ${entryName} does not export.`);
    return `./${relative(dirname(importer), join(dirname(entry), file)).replaceAll(sep, "/")}`;
  };
  return text
    .replace(
      /^(.+) \{ (.+) \} from "(@trajectory\/.+)";$/gm,
      (_, keywords: string, list: string, entryName: string) =>
        Array.from(list.matchAll(/(?:type )?(\w+)(?: as \w+)?/g))
          .map(([item, name = ""]) => `${keywords} { ${item} } from "${fileOf(entryName, name)}";`)
          .join("\n"),
    )
    .replace(
      /import\("(@trajectory\/[^"]+)"\)\.(\w+)/g,
      (_, entryName: string, name: string) => `import("${fileOf(entryName, name)}").${name}`,
    );
}
