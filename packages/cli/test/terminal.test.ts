import { formatBytes } from "@trajectory/core";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { progressLine } from "../src/terminal/progress.ts";
import { table } from "../src/terminal/table.ts";
import { parseDuration } from "../src/usage.ts";

test("a table lines up wide characters, and keeps each row on one harmless line", () => {
  const rows = ["plain", "重构目录", "😀 e\u0301", "two\nlines \x1b[2J", null];
  const lines = table(rows, [
    { title: "TEXT", value: (row) => row },
    { title: "N", value: () => 1, align: "right" },
  ]).split("\n");
  expect(lines).toHaveLength(rows.length + 1);
  expect(new Set(lines.map((line) => stringWidth(line))).size).toBe(1);
  expect(lines[4]).toContain("two lines \\u001b[2J");
});

test("a progress line shows the share done when the total is known", () => {
  expect(progressLine("Importing", 1500, 2400, { total: 6000, format: formatBytes })).toBe(
    `Importing  ${"█".repeat(6)}${"░".repeat(18)} 25%  1.5 kB of 6.0 kB  2 s`,
  );
  expect(progressLine("Reading", 1500, 0, {})).toBe("Reading  1,500  0 s");
});

test.each([
  ["30d", 2_592_000_000],
  [" 1.5H ", 5_400_000],
  ["5 m", 300_000],
  ["0s", 0],
])("%j is a duration", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(["30", "-1d", "3M", "1w", "1,5h", ""])("%j is not a duration", (text) => {
  expect(() => parseDuration(text)).toThrow("such as 30d");
});
