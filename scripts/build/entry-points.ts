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

export function bypassEntryPoints(text: string, importer: string): string {
  const fileOf = (entryName: string, name: string): string => {
    const entry = resolve(entryName);
    const reexport = new RegExp(`^export (?:type )?\\{[^}]*\\b${name}\\b[^}]*\\} from "(\\.[^"]+)"`, "m");
    const [, file] = reexport.exec(readFileSync(entry, "utf8")) ?? [];
    // An entry point may also declare the name itself.
    const declaring = file ? join(dirname(entry), file) : entry;
    return `./${relative(dirname(importer), declaring).replaceAll(sep, "/")}`;
  };
  return text
    .replace(
      /^(import|export)( type)? \{([^}]+)\} from "(@trajectory\/.+)";$/gm,
      (_, keyword: string, allTypes: string | undefined, list: string, entryName: string) =>
        Array.from(list.matchAll(/(type )?((\w+)(?: as \w+)?)/g))
          .map(
            ([, type, item, name = ""]) =>
              `${keyword}${allTypes || type ? " type" : ""} { ${item} } from "${fileOf(entryName, name)}";`,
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
    onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: bypassEntryPoints(await readFile(path, "utf8"), path),
      loader: "ts",
    })),
};
