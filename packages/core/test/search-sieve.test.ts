import fc from "fast-check";
import { expect, it } from "vitest";
import { foldCase } from "../src/base/text.ts";
import { LogRecord } from "../src/events/record.ts";
import { searchFor } from "../src/events/search.ts";
import { foldingToAscii, sieveFor } from "../src/search/sieve.ts";

const recordOf = (json: string) =>
  LogRecord.encode(
    { id: "x", type: "custom", timestamp: 1, dataJson: `{"v":${json}}` },
    { seq: 1, sessionId: "x", receivedAt: 1, actor: "local" },
  );

it("knows every character that folds to ASCII", () => {
  const found = [];
  for (let code = 0x80; code < 0x30000; code++)
    if (/[ -~]/.test(foldCase(String.fromCodePoint(code)))) found.push(code);
  expect(found).toEqual(foldingToAscii);
});

it("never rules out a record that matches, however its text is spelled", () => {
  const letter = fc.constantFrom(...'sSkfi;/"\\\n é検😀ßſK\u0301ﬁı');
  const escaped = (char: string) =>
    char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0").toUpperCase()}`);
  const spelled = fc.array(fc.tuple(letter, fc.boolean()), { minLength: 1, maxLength: 4 });
  const property = fc.property(spelled, (letters) => {
    const json = letters
      .map(([char, as]) => (as ? escaped(char) : JSON.stringify(char).slice(1, -1)))
      .join("");
    const query = foldCase(letters.map(([char]) => char).join("")).toLowerCase();
    const record = recordOf(`"${json}"`);
    fc.pre(searchFor(query)(record));
    expect(sieveFor(query)(record.bytes)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it.each([
  ["47e2", "4700"],
  ["0.00000025", "5e-7"],
])("lets the number %s through for %s", (json, query) => {
  const record = recordOf(json);
  expect([searchFor(query)(record), sieveFor(query)(record.bytes)]).toEqual([true, true]);
});

it("finds a word at any place in a block", () => {
  const sieve = sieveFor("a rather long run of plain words");
  for (let at = 32_730; at < 32_770; at++)
    expect(sieve(Buffer.from(`${"x".repeat(at)}A RATHER LONG RUN OF PLAIN WORDS`)), `at ${at}`).toBe(true);
});

it("rules out other text, with accents and colour codes too", () => {
  const { bytes } = recordOf(JSON.stringify("\u001b[31mação ✓"));
  expect(["needle", "98765432"].map((query) => sieveFor(query)(bytes))).toEqual([false, false]);
});
