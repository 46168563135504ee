import fc from "fast-check";
import { expect, test } from "vitest";
import { diffOf } from "../src/content/edits.ts";
import { imagesIn } from "../src/content/images.ts";
import { aroundMatch, patternFor } from "../src/content/matches.ts";
import { indentJson } from "../src/content/record.ts";

const patch = "*** Begin Patch\n*** Update File: a\n-x\n+y\n*** End Patch";

test.each([
  [{ old_string: "a\nb\nc", new_string: "a\nB\nc" }, " a\n-b\n+B\n c"],
  [
    {
      edits: [
        { old_string: "a", new_string: "" },
        { old_str: "b", new_str: "c" },
      ],
    },
    "-a\n@@\n-b\n+c",
  ],
  [{ content: "one\ntwo\n" }, "+one\n+two"],
  [{ command: ["apply_patch", patch] }, patch],
  [{ path: "a", content: 7 }, undefined],
])("the edit %j is the diff %j", (params, diff) => {
  expect(diffOf(params)).toBe(diff);
});

test("texts that are too different to compare are shown whole", () => {
  const lines = (prefix: string) => Array.from({ length: 2000 }, (_, i) => prefix + i);
  const diff = diffOf({ old_string: lines("a").join("\n"), new_string: lines("b").join("\n") });
  expect(diff.split("\n")).toEqual([...lines("-a"), ...lines("+b")]);
});

test("only raster images that an event carries are shown", () => {
  const url = "data:image/png;base64,AAAA";
  const carried = [
    { source: { media_type: "image/png", data: "AAAA" } },
    { mimeType: "image/png", data: "AAAA" },
    { image_url: { url } },
  ];
  const others = [
    { image_url: { url: "http://127.0.0.1/a.png" } },
    { media_type: "image/svg+xml", data: "AAAA" },
  ];
  expect(imagesIn([...carried, ...others])).toEqual([url, url, url]);
});

test("a match is found in any case and spelling, and quoted between whole characters", () => {
  expect(patternFor("AÇÃO").test("validação".normalize("NFD"))).toBe(true);
  expect(patternFor("a.c").test("abc")).toBe(false);
  expect(aroundMatch(`${"😀".repeat(99)}-needle-${"😀".repeat(99)}`, patternFor("needle"))).toMatch(
    /^😀+-needle-😀+$/u,
  );
});

test("indenting agrees with JSON.stringify", () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 4 }), (value) => {
      expect(indentJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
    }),
    { seed: 7 },
  );
});
