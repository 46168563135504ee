import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { bypassEntryPoints } from "../../scripts/build/entry-points.ts";

describe("an import from a workspace", () => {
  const bypassed = (text: string) => bypassEntryPoints(text, resolve("packages/core/src/importer.ts"));

  it("goes to each name's own file, with its alias and without the list's comments", () => {
    const text = `import {
      // Only these two.
      createRuntime as $create,
      type Runtime, /* and no more */
    } from "@trajectory/core/runtime";`;
    expect(bypassed(text).split("\n")).toEqual([
      'import { createRuntime as $create } from "./runtime/runtime.ts";',
      'import type { Runtime } from "./runtime/runtime.ts";',
    ]);
  });

  it("stays with the entry point when that passes on no such name", () => {
    expect(bypassed('import { type } from "@trajectory/core/runtime";')).toBe(
      'import { type } from "./runtime/index.ts";',
    );
  });
});

describe("the api function's start", () => {
  // A Set's loop also visits what is added to it meanwhile.
  const files = new Set(["index.js"]);
  let code = "";
  for (const file of files) {
    const text = readFileSync(`dist/functions/api/${file}`, "utf8");
    for (const [, imported] of text.matchAll(/(?:from|import)"\.\/([^"]+)"/g)) files.add(imported);
    code += text;
  }

  it("is not split into many files by what loads later", () => {
    expect(files.size).toBeLessThanOrEqual(12);
  });

  it("builds the schemas of appends, and not those of the config or other routes", () => {
    const built = ["appendResultSchema", "authSchema", "sessionSchema"].filter((name) =>
      code.includes(`${name}=`),
    );
    expect(built).toEqual(["appendResultSchema"]);
  });
});
