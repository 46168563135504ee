import { resolve as absolute, relative } from "node:path";
import type { Plugin } from "esbuild";

const namespace = "after-start";

/**
 * Keeps what a program loads at its start in few files, each of which costs Node most of a millisecond. esbuild makes
 * a chunk for each set of `import()` targets that share a module, as if a target could be loaded without the program.
 * This makes every target in our own source import `entry`, which has run by then, so that they all share all of it.
 *
 * A target's default export is not passed on, and `entry` must not await a target at its top level.
 */
export const sharedStart = (entry: string): Plugin => ({
  name: "shared-start",
  setup(build) {
    const start = absolute(entry);
    build.onResolve({ filter: /./, namespace: "file" }, async ({ path, kind, importer, resolveDir }) => {
      if (kind !== "dynamic-import" || !importer.endsWith(".ts")) return undefined;
      const target = await build.resolve(path, { kind: "import-statement", importer, resolveDir });
      if (target.external || target.errors.length > 0) return undefined;
      // This path goes into the hash in the chunk's name, which must not depend on where the checkout lies.
      return { path: relative(".", target.path), namespace };
    });
    build.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: `import * as start from ${JSON.stringify(start)}; export * from ${JSON.stringify(absolute(path))};`,
      resolveDir: ".",
    }));
  },
});
