import { csvField, Output, writeCells, writeJsonField } from "@trajectory/core/render";
import fc from "fast-check";
import { expect, it } from "vitest";

function written(json: string): string {
  const output = new Output();
  output.write("é,");
  writeJsonField(output, Buffer.from(json));
  return output.take().toString().slice(2);
}

it("writes data from its bytes as from its text, whichever character it holds", () => {
  const differing = Array.from({ length: 0x10000 }, (_, code) =>
    JSON.stringify({ a: "x".repeat(code % 4) + String.fromCharCode(code) }),
  ).filter((json) => written(json) !== csvField(json));
  expect(differing).toEqual([]);
});

it("writes any object from its bytes as from its text", () => {
  const unit = fc.constantFrom(...'ab"\\,;#!~\n\u007f\u0085\u00a0é測\u202e\u2066\u2026\ufeff😀');
  const object = fc.dictionary(fc.string({ unit }), fc.oneof(fc.string({ unit }), fc.jsonValue()));
  fc.assert(
    fc.property(
      object.map((value) => JSON.stringify(value)),
      (json) => written(json) === csvField(json),
    ),
    { seed: 1, numRuns: 2000, examples: [["{}"]] },
  );
});

it("writes cells straight into bytes as it would through their text", () => {
  const text = fc.string({ unit: fc.constantFrom(...'a_9.:-=+@ \t\n",;é\u0161測😀\u202e') });
  const cell = fc.oneof(text, fc.double(), fc.integer(), fc.constantFrom(true, false, null, undefined));
  fc.assert(
    fc.property(fc.array(cell), (cells) => {
      const output = new Output();
      writeCells(output, cells);
      expect(output.take().toString()).toBe(cells.map((one) => `${csvField(one)},`).join(""));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
