import { limits, measureValue } from "@trajectory/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeEvent } from "../src/encode.ts";

const encode = (value) => encodeEvent({ id: "e", type: "custom", data: { value } });
const shared = { a: 1 };
const cycle = { name: "loop" };
cycle.self = cycle;

test.each([
  ["numbers that JSON lacks", [Number.NaN, -1 / 0], '["NaN","-Infinity"]'],
  ["a BigInt", 2n ** 64n + 1n, "18446744073709551617"],
  ["dates", [new Date(0), new Date(Number.NaN)], '["1970-01-01T00:00:00.000Z","Invalid Date"]'],
  ["bytes", [Buffer.from("hi"), new Uint8Array([0, 104, 105]).subarray(1)], '["aGk=","aGk="]'],
  ["other typed arrays", new Float32Array([1, 2]), "[1,2]"],
  ["a Set", new Set([1, "a"]), '[1,"a"]'],
  ["Maps", [new Map([["a", 1]]), new Map([[1, 2]])], '[{"a":1},[[1,2]]]'],
  ["a cycle", cycle, '{"name":"loop","self":"[Circular]"}'],
  ["one object twice", [shared, shared], '[{"a":1},{"a":1}]'],
  ["undefined", [undefined, { a: undefined }], "[null,{}]"],
  ["a URL and a pattern", [new URL("http://a/b"), /x/g], '["http://a/b","/x/g"]'],
  ["a lone surrogate", "x\ud83d", '"x\\ud83d"'],
  ["a member named __proto__", JSON.parse('{"__proto__":1}'), '{"__proto__":1}'],
])("encodes %s", (_name, value, json) => {
  expect(encode(value)).toBe(`{"id":"e","type":"custom","data":{"value":${json}}}`);
});

test("keeps an error's message, and the members beside a getter that throws", () => {
  const value = {
    error: Object.assign(new RangeError("too far"), { code: 7 }),
    get broken() {
      throw new Error("no");
    },
  };
  expect(JSON.parse(encode(value)).data.value).toMatchObject({
    error: { name: "RangeError", message: "too far", code: 7 },
    broken: "[Unreadable: no]",
  });
});

test("cuts nesting that the server would refuse", () => {
  let deep = [];
  for (let level = 0; level < 10_000; level++) deep = [deep];
  expect(measureValue(encode(deep), 0).depth).toBeLessThan(limits.nestingMax);
});

test("leaves plain JSON as JSON.stringify writes it", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      expect(encode(value)).toBe(JSON.stringify({ id: "e", type: "custom", data: { value } }));
    }),
    { seed: 3 },
  );
});
