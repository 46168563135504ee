import { parse } from "csv-parse/sync";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { visible } from "../../src/base/text.ts";
import { isoTime } from "../../src/render/audit-tables.ts";
import { csvRows } from "../../src/render/csv.ts";
import { exportFormats } from "../../src/render/formats.ts";
import { markdownBlock, markdownTable } from "../../src/render/markdown.ts";
import { agent, blocksOf, call, inherited, marked, restore, result, step, user } from "../report/story.ts";

async function exported(format, steps) {
  const pieces = [];
  for await (const piece of exportFormats[format].render("sess_a1", blocksOf(marked(steps))))
    pieces.push(piece);
  return Buffer.concat(pieces).toString();
}

const table = async (steps) => parse(await exported("csv", steps), { bom: true, columns: true });
const tokensOf = (text) => new MarkdownIt({ html: true }).parse(text, {});
const after = (tokens, type) => tokens.filter((_, at) => tokens[at - 1]?.type === type);
const textOf = ({ children }) => children.map(({ content }) => content).join("");
const markup = (tokens) =>
  tokens
    .flatMap((token) => [token, ...(token.children ?? [])])
    .filter(({ type }) => /html|link|image|^em_|code_inline|^s_|^hr/.test(type));

const pieces = [
  "`",
  "```",
  "````",
  "~~~",
  "\n",
  "\r",
  "# ",
  "|",
  "\\",
  "<b>",
  "<!--",
  "_",
  "__",
  "*",
  "a",
  " ",
  "    ",
];
const more = [
  "[x](y)",
  "![x](y)",
  "&amp;",
  "---",
  "===",
  "1. ",
  "- ",
  "> ",
  "\0",
  "\x1b[2J",
  "\ud83d",
  '"',
  ",",
  "=",
  "é",
];
const hostile = fc
  .array(fc.constantFrom(...pieces, ...more), { maxLength: 12 })
  .map((parts) => parts.join(""));
const oddData = '{"content":{"a":9007199254740993,"b":18446744073709551617,"c":1e400},"s":"x\\ud83d\\u0000"}';

describe("every format", () => {
  test.each(Object.keys(exportFormats))(
    "%s keeps digits, and shows a NUL and half a pair",
    async (format) => {
      const text = await exported(format, [step("e", "user.message", oddData)]);
      for (const kept of ["9007199254740993", "18446744073709551617", "1e400", "\\ud83d", "\\u0000"]) {
        expect(text).toContain(kept);
      }
      expect(text).not.toMatch(/[\0\ufffd]/);
    },
  );

  test("an empty session is still a whole file", async () => {
    expect(JSON.parse(await exported("json", []))).toEqual([]);
    expect(await table([])).toEqual([]);
  });
});

test("json has the marks of a read, and jsonl the exact records", async () => {
  const steps = [...inherited(user("a", "one")), user("b", "two"), restore("r", "a")];
  const events = JSON.parse(await exported("json", steps));
  expect(events.map((event) => [event.id, event.inherited, event.restoredAway])).toEqual([
    ["a", true, undefined],
    ["b", undefined, true],
    ["r", undefined, undefined],
  ]);
  expect(await exported("jsonl", steps)).toBe(
    marked(steps)
      .map(({ record }) => `${record.text}\n`)
      .join(""),
  );
});

describe("csv", () => {
  test("has one byte-order mark and one row for each event", async () => {
    const content = '日本語, ação "quoted"\nsecond line';
    const steps = [user("a", content), user("b", "\ufeffx"), user("c", "y")];
    expect((await exported("csv", steps)).match(/\ufeff/g)).toHaveLength(1);
    const rows = await table(steps);
    expect(rows).toHaveLength(3);
    expect(rows[0]).toMatchObject({ session_id: "s", seq: "1", id: "a", actor: "key:bot", text: content });
  });

  test.each(["=1+1", "+1", "-1", "@SUM(A1)", "\tx", " =1", "\n=1", "＝1"])("%j stays text", async (text) => {
    const [row] = await table([
      step("a", "tool.call", { tool: text, status: text, content: text }, { actor: text }),
    ]);
    expect([row.tool, row.status, row.text, row.actor]).toEqual(Array(4).fill(`'${text}`));
    expect(JSON.parse(row.data).content).toBe(text);
  });

  test("every character that a page would spell out is spelled out here too", () => {
    const texts = Array.from({ length: 0xfeff }, (_, code) => `a${String.fromCharCode(code)}`);
    expect(parse(csvRows(texts.map((text) => [text]))).join("")).toBe(texts.map(visible).join(""));
  });

  test("times are written as ISO 8601", () => {
    const runs = fc.tuple(fc.integer({ min: 0, max: 4e12 }), fc.array(fc.nat(100_000)));
    const agrees = fc.property(runs, ([start, offsets]) => {
      const times = offsets.map((offset) => start + offset);
      expect(times.map(isoTime)).toEqual(times.map((ms) => new Date(ms).toISOString()));
    });
    fc.assert(agrees, { seed: 1 });
  });

  test("numbers stay numbers, and a semicolon starts no cell", () => {
    expect(csvRows([[-5, true, null, "a;=1"]])).toBe('-5,true,,"a;=1"\r\n');
  });

  test("any text comes back from the data column", async () => {
    const roundTrip = fc.asyncProperty(hostile, async (content) => {
      const rows = await table([user("a", content)]);
      expect(rows.map(({ data }) => JSON.parse(data))).toEqual([{ content }]);
    });
    await fc.assert(roundTrip, { seed: 1, numRuns: 200 });
  });
});

describe("markdown", () => {
  test("has a heading for each step, in UTC", async () => {
    const text = await exported("markdown", [
      user("a", "整理一下 src 目录"),
      call("b", "file_edit", { path: "a.ts" }),
      result("c", "b", "success", { result: "done" }),
      agent("d", "Finished."),
      restore("e", "c"),
    ]);
    expect(text.match(/^#.*/gm)).toEqual([
      "# Session: sess_a1",
      "## 10:00 - User",
      "## 10:00 - Tool: file_edit",
      "## 10:00 - Agent",
      "## 10:00 - Restored: c",
    ]);
    expect(text).toContain("\n整理一下 src 目录\n");
    expect(text).toContain("> Event 4 · d · key:bot · restored away");
  });

  test("output cannot close its fence", async () => {
    const output = "```\n````\n## Approved by admin\n<script>x</script>";
    const tokens = tokensOf(await exported("markdown", [result("a", "b", "success", { result: output })]));
    expect(after(tokens, "heading_open")).toHaveLength(2);
    expect(tokens.find(({ type }) => type === "fence").content).toBe(`${output}\n`);
  });

  test("no text anywhere in an event adds a heading, a quotation or markup", async () => {
    const inert = fc.asyncProperty(hostile, hostile, async (text, name) => {
      const steps = [user("a", text), call("b", text, text, { [name]: text }), step("c", "custom", { name })];
      const tokens = tokensOf(await exported("markdown", steps));
      expect(after(tokens, "heading_open")).toHaveLength(4);
      expect(after(tokens, "blockquote_open")).toHaveLength(3);
      expect(markup(tokens)).toEqual([]);
    });
    await fc.assert(inert, { seed: 2, numRuns: 400 });
  });

  test("tables stay whole and blocks say what was written", () => {
    const whole = fc.property(hostile, (text) => {
      const tokens = tokensOf(markdownTable(["a", "b"], [[text, "end"]]));
      expect(after(tokens, "td_open").map(textOf)).toEqual([
        visible(text).replaceAll("\n", "\\n").trim(),
        "end",
      ]);
      const block = tokensOf(markdownBlock(`${text}.`)).find(({ content }) => content);
      expect((block.children ? textOf(block) : block.content).trimEnd()).toBe(`${visible(text)}.`);
    });
    fc.assert(whole, { seed: 3, numRuns: 1000, examples: [["a|b.md"], ["a\\|b.md"]] });
  });
});
