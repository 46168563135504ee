import { expect, test } from "vitest";
import { markdownTokens } from "../src/content/markdown-tokens.ts";

const drawn = (text: string) =>
  markdownTokens(text)
    ?.flatMap((token) => token.children ?? [])
    .map(({ type, content }) => (type === "strong_open" ? "«" : type === "strong_close" ? "»" : content))
    .join("");

test.each([
  "__init__.py and _private_ names",
  "src/**/*.ts and lib/**/*.js",
  "**/a/** or *test* or *.a,*.b",
  "2**3**4 and a*b*c",
  "f(*args, **kwargs) then g(**kwargs)",
  "[ERROR]: text",
  'handlers[0](event) and [a](b "c")',
  "C:\\_dir\\*.txt &amp; <a@b.c> ~~x~~",
])("%s is drawn as it was typed", (text) => expect(drawn(text)).toBe(text));

test("bold words are bold", () => {
  expect(drawn("**Done**: see **`a.ts`**, and **Note:** this")).toBe("«Done»: see «a.ts», and «Note:» this");
});

test("a text that would lose a word is not drawn as Markdown", () => {
  expect(markdownTokens("| a |\n|---|\n| b |")).toBeDefined();
  expect(markdownTokens("| a |\n|---|\n| b | lost |")).toBeUndefined();
  expect(markdownTokens('![a](b "lost")')).toBeUndefined();
});
