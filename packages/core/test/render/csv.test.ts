import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, it } from "vitest";
import { csvRows } from "../../src/render/csv.ts";

it.each([
  ["plain_id.1:2", "plain_id.1:2"],
  ["{}", "{}"],
  ['{"a":"é,測😀"}', '"{""a"":""é,測😀""}"'],
  ["a\tb", '"a\tb"'],
  ["a\r\nb\rc", '"a\nb\\u000dc"'],
  ["\u007f\u0085\u202e\u2066\ufeff\ud83d", "\\u007f\\u0085\\u202e\\u2066\\ufeff\\ud83d"],
  ["\u00a0=1", "'\u00a0=1"],
  ["-5", "'-5"],
  [-5, "-5"],
  [1e21, "1e+21"],
  [false, "false"],
  ["", ""],
  [undefined, ""],
])("writes the cell %j as %j", (cell, written) => {
  expect(csvRows([[cell, "end"]])).toBe(`${written},end\r\n`);
});

it("keeps any text in its own cell, with no formula at its start, whatever the list separator", () => {
  const text = fc.string({ unit: fc.constantFrom(...'a9=+-@＝ \t\r\n",;é😀\u202e\ufeff') });
  fc.assert(
    fc.property(text, fc.constantFrom(",", ";", "\t"), (cell, delimiter) => {
      const [[first, ...others], ...rows] = parse(csvRows([[`${cell}.`]]), { delimiter });
      expect([others, rows]).toEqual([[], []]);
      expect(first).not.toMatch(/^\s*[=+\-@＝]/);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
