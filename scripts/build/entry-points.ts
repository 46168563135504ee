/**
 * Points each import from a workspace past its entry point, at the file that declares the name. An entry point also
 * exports much else. A bundle would load all of that at its start, and the declarations would need Node's and other
 * libraries' types, which the SDK's users may not have.
 */
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, relative, sep } from "node:path";
import type { Plugin } from "esbuild";

const { resolve } = createRequire(import.meta.url);

/** The file of each name that an entry point passes on unchanged. */
function reexportsOf(entry: string): Map<string, string> {
  const statements = readFileSync(entry, "utf8").matchAll(/^export (?:type )?\{([^}]*)\} from "(\.[^"]+)"/gm);
  return new Map(
    Array.from(statements).flatMap(([, list = "", file = ""]) =>
      itemsOf(list).flatMap(({ name, item }) => (item === name ? [[name, file] as const] : [])),
    ),
  );
}

/** What stands between the braces of an import or export. `item` is the name with any `as` that follows it. */
function itemsOf(list: string): { isType: boolean; item: string; name: string }[] {
  const items = list
    .replace(/\/\/.*|\/\*[\s\S]*?\*\//g, "")
    .matchAll(/(type (?!as\b))?(([\w$]+)(?: as [\w$]+)?)/g);
  return Array.from(items, ([, type, item = "", name = ""]) => ({ isType: type !== undefined, item, name }));
}

export function bypassEntryPoints(text: string, importer: string): string {
  const fileOf = (entryName: string, name: string): string => {
    const entry = resolve(entryName);
    const file = reexportsOf(entry).get(name);
    // An entry point may also declare the name itself, or give it to something that its file calls otherwise.
    const declaring = file ? join(dirname(entry), file) : entry;
    return `./${relative(dirname(importer), declaring).replaceAll(sep, "/")}`;
  };
  return text
    .replace(
      /^(import|export)( type)? \{([^}]+)\} from "(@trajectory\/.+)";$/gm,
      (_, keyword: string, allTypes: string | undefined, list: string, entryName: string) =>
        itemsOf(list)
          .map(
            ({ isType, item, name }) =>
              `${keyword}${allTypes || isType ? " type" : ""} { ${item} } from "${fileOf(entryName, name)}";`,
          )
          .join("\n"),
    )
    .replace(
      /import\("(@trajectory\/[^"]+)"\)\.(?!then\b)(\w+)/g,
      (_, entryName: string, name: string) => `import("${fileOf(entryName, name)}").${name}`,
    );
}

export const directImports: Plugin = {
  name: "direct-imports",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/, namespace: "file" }, async ({ path }) => ({
      contents: bypassEntryPoints(await readFile(path, "utf8"), path),
      loader: "ts",
    })),
};
