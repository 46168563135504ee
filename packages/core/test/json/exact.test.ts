import fc from "fast-check";
import { expect, it } from "vitest";
import { parseJson, sameJson, stringifyJson } from "../../src/base/json/exact.ts";
import { minify, rawElements, rawMembers } from "../../src/base/json/scan.ts";
import { parseBatch } from "../../src/events/batch.ts";

const seeded = { seed: 7, numRuns: 300 };
const awkward = fc.string({
  unit: fc.constantFrom('"', "\\", " ", "\n", "]", "}", ",", ":", "é", "\ud83d", "1"),
});
const value = fc.oneof(fc.jsonValue(), fc.dictionary(awkward, fc.array(awkward)));

it("finds the same values in JSON text as the parser does", () => {
  const property = fc.property(fc.array(value), fc.dictionary(awkward, value), (array, object) => {
    expect(rawElements(minify(JSON.stringify(array, null, 2)))).toEqual(
      array.map((item) => JSON.stringify(item)),
    );
    expect(rawMembers(JSON.stringify(object))).toEqual(
      Object.entries(object).map(([name, item]) => [name, JSON.stringify(item)]),
    );
  });
  fc.assert(property, seeded);
});

it("parses and writes any value beside a number that a double cannot hold", () => {
  const property = fc.property(value, fc.constantFrom(0, 2), (item, indent) => {
    const text = JSON.stringify([item, 7], null, indent).replace(/7(\s*\])$/, "18446744073709551617$1");
    expect(stringifyJson(parseJson(text), indent)).toBe(text);
  });
  fc.assert(property, seeded);
});

it.each([
  ["100", "1.0e2", true],
  ["0", "-0.0", true],
  ["1e400", "10E399", true],
  ['{"a":1,"b":"é"}', '{"b":"\\u00e9","a":1}', true],
  ["1e400", "1e401", false],
  ["0.1", "0.10000000000000000001", false],
  ["1e-400", "0", false],
  ["[]", "{}", false],
  ['{"a":null}', '{"b":null}', false],
  ['"1"', "1", false],
])("holds %s and %s the same: %s", (left, right, same) => {
  expect([sameJson(left, right), sameJson(right, left)]).toEqual([same, same]);
});

it("accepts or clearly refuses every damaged request body, and stores only valid JSON", () => {
  const body =
    '{"events": [{"id":"a","type":"custom","data":{"s":"x\\"y","n":[1, 2]}},\n{"type":"user.message"}], "expectedSeq": 1}';
  const property = fc.property(fc.nat(body.length), fc.nat(3), awkward, (at, cut, inserted) => {
    try {
      const { events } = parseBatch(body.slice(0, at) + inserted + body.slice(at + cut), "s");
      for (const { dataJson } of events)
        expect([typeof JSON.parse(dataJson), dataJson.includes("\n")]).toEqual(["object", false]);
    } catch (error) {
      expect(error).toMatchObject({ name: "TrajectoryError", kind: "invalid" });
    }
  });
  fc.assert(property, { ...seeded, numRuns: 2000 });
});
