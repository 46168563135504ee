import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, posix } from "node:path";
import { promisify } from "node:util";
import { bypassEntryPoints } from "./entry-points.ts";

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
