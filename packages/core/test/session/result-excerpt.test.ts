import { expect, test } from "vitest";
import { parseJson } from "../../src/base/json/exact.ts";
import { excerpt, resultExcerpt, resultText } from "../../src/session/content.ts";

const many = (make) => Array.from({ length: 1000 }, (_, at) => make(at));
const block = { type: "text", text: "a" };

test.each([
  ["nothing", undefined],
  ["text", "  two\nlines"],
  ["short values", many(() => 1)],
  ["white space", many(() => "      ")],
  ["members", Object.fromEntries(many((at) => [`k${at}`, { at }]))],
  ["nesting", parseJson(`${"[".repeat(1000)}${"]".repeat(1000)}`)],
  ["exact numbers and any name", parseJson('{"__proto__":[12345678901234567890123]}')],
  ["blocks", many(() => block)],
  ["blocks and, at the end, something else", [...many(() => block), 1]],
])("the excerpt of %s is that of the result's whole text", (_, result) => {
  expect(resultExcerpt({ result })).toBe(excerpt(resultText({ result })));
});

test("the end of a long result is not read", () => {
  const last = {
    get line() {
      throw new Error("It was read.");
    },
  };
  expect(resultExcerpt({ result: [...many((line) => ({ line })), last] })).toMatch(/^\[\{"line":0\},.*…$/);
});
