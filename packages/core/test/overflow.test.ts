import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../src/base/json/exact.ts";
import { limits } from "../src/base/limits.ts";
import { eventIdPattern } from "../src/events/event.ts";
import { joinOverflow, splitOverflow } from "../src/events/overflow.ts";
import { createRedactor } from "../src/redaction/redactor.ts";

const lineOf = (dataJson, id = "big") =>
  `{"id":"${id}","type":"tool.result","timestamp":1724486400000,"data":${dataJson}}`;
const split = (dataJson, id) => splitOverflow(lineOf(dataJson, id), createRedactor());
const resultOf = (text) => JSON.stringify({ toolCallId: "call", result: text });

test("an event at the limit is left alone, and one byte more is split", () => {
  const room = limits.eventBytesMax - lineOf(resultOf("")).length;
  expect(split(resultOf(" ".repeat(room)))[0] === lineOf(resultOf(" ".repeat(room)))).toBe(true);
  expect(split(resultOf(" ".repeat(room + 1))).length).toBeGreaterThan(1);
});

test.each([
  ["three-byte characters", resultOf("漢".repeat(1_500_000))],
  ["emoji at every cut", resultOf(`x${"😀".repeat(1_100_000)}`)],
  ["text that doubles when escaped", resultOf('"\\\n'.repeat(800_000))],
  ["many small values", `{"toolCallId":"call","result":[${"12345,".repeat(800_000)}18446744073709551617]}`],
  ["a member named overflow", JSON.stringify({ toolCallId: "call", overflow: "a ".repeat(2_100_000) })],
])("%s fit the limit and join again exactly", (_name, dataJson) => {
  const lines = split(dataJson);
  for (const line of lines) expect(Buffer.byteLength(line)).toBeLessThanOrEqual(limits.eventBytesMax);
  const events = lines.map(parseJson);
  expect(events[0].data).toMatchObject({ toolCallId: "call", overflow: { parts: lines.length - 1 } });
  expect(events[1]).toMatchObject({ id: "big:part1", type: "custom", timestamp: 1724486400000 });
  expect(events.slice(1).some(({ data }) => /\p{Cs}/u.test(data.text))).toBe(false);

  const joined = joinOverflow(events);
  expect(joined).toHaveLength(1);
  expect(stringifyJson(joined[0].data) === dataJson).toBe(true);
});

test("a secret that a cut would halve is masked first", () => {
  const secret = ["AKIA", "QZ7W2E9R4T6Y1U3I"].join("");
  const before = 1_000_000 - resultOf("").length - 8;
  const lines = split(resultOf(`${" ".repeat(before)}${secret}${" ".repeat(4_000_000)}`));
  expect(joinOverflow(lines.map(parseJson))[0].data.result.trim()).toMatch(/redacted/i);
});

test("the parts of a long id get valid ids of their own", () => {
  const ids = split(resultOf("a ".repeat(2_100_000)), "e".repeat(128)).map((line) => JSON.parse(line).id);
  expect(new Set(ids.filter((id) => eventIdPattern.test(id))).size).toBe(6);
});

test("an event with a missing or altered part stays cut, and nothing is dropped", () => {
  const events = split(resultOf("a ".repeat(2_100_000))).map(parseJson);
  expect(joinOverflow(events.slice(0, -1))).toHaveLength(events.length - 1);
  events[2].data.text = events[2].data.text.replace("a", "b");
  expect(joinOverflow(events)).toHaveLength(events.length);
  events[2].redacted = ["team_pattern"];
  expect(joinOverflow(events)).toHaveLength(1);
});
