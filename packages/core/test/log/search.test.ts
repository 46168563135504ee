import fc from "fast-check";
import { expect, it } from "vitest";
import { foldCase } from "../../src/base/text.ts";
import { LogRecord } from "../../src/events/record.ts";
import { searchFor } from "../../src/events/search.ts";

const recordOf = (content: string) =>
  LogRecord.encode(
    { id: "1", type: "user.message", timestamp: 1, dataJson: JSON.stringify({ content }) },
    { seq: 1, sessionId: "s", receivedAt: 2, actor: "local" },
  );

/** The most steps that the string methods could have taken during `work`, by each one's worst case. */
function stepsOf(work: () => void) {
  const worstCases = {
    normalize: (text) => text.length ** 2,
    includes: (text, needle) => text.length * (needle.length > 250 ? needle.length : 1),
    charCodeAt: () => 1,
  };
  const real = Object.fromEntries(Object.keys(worstCases).map((name) => [name, String.prototype[name]]));
  let steps = 0;
  for (const [name, worstCase] of Object.entries(worstCases)) {
    String.prototype[name] = function (...args) {
      steps += worstCase(this, ...args);
      return real[name].apply(this, args);
    };
  }
  try {
    work();
  } finally {
    Object.assign(String.prototype, real);
  }
  return steps;
}

it.each([
  ["combining marks out of order", "\u0301\u0316"],
  ["marks that decompose into two", "\u0f73\u0344"],
  ["marks outside the basic plane", "\u{1d165}\u{1d167}"],
  ["Hangul vowels and finals", "\u1161\u11a8"],
  ["letters that compose with themselves", "\u{16d67}"],
  ["prose", "Le café est prêt. 測試 "],
])("searches %s in linear time", (_, unit) => {
  const [short, long] = [2000, 20_000].map((count) => {
    const record = recordOf(`a${unit.repeat(count)} needle`);
    return stepsOf(() => searchFor("needle")(record));
  });
  expect(long / short).toBeLessThan(11);
  expect(searchFor("NEEDLE")(recordOf(`a${unit.repeat(2000)} needle`))).toBe(true);
});

it("takes no longer for a long query that nearly matches everywhere", () => {
  const record = recordOf("a".repeat(50_000));
  const search = searchFor(`ab${"a".repeat(998)}`);
  expect(stepsOf(() => search(record))).toBeLessThan(10 * 50_000);
});

it("finds a long query exactly where the text holds it", () => {
  const text = (maxLength) =>
    fc.string({ unit: fc.constantFrom("a".repeat(130), "a", "ab", "b"), maxLength });
  fc.assert(
    fc.property(text(14), text(5), (content, rest) => {
      const query = "a".repeat(260) + rest;
      expect(searchFor(query)(recordOf(content))).toBe(content.includes(query));
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("folds real text as a whole, wherever its chunks end", () => {
  const letters = [
    "x",
    "e\u0301",
    "ệ",
    "e\u0302\u0323",
    "\u1112\u1161\u11ab",
    "한",
    "か\u3099",
    "\u0b95\u0bc6\u0bbe",
    "😀",
    "ß",
  ];
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...letters), minLength: 100, maxLength: 200 }), (text) => {
      expect(foldCase(text)).toBe(text.toLowerCase().toUpperCase().normalize("NFC"));
    }),
    { seed: 1 },
  );
});
