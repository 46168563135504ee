import fc from "fast-check";
import { expect, it } from "vitest";
import { ExactNumber } from "../../src/base/json/value.ts";
import { LogRecord } from "../../src/events/record.ts";

/** As a reader gets it: bytes, with nothing decoded yet. */
function stored(dataJson: string, { type = "tool.result", originJson = undefined } = {}) {
  const stamp = { seq: 1, sessionId: "s", receivedAt: 2, actor: "key:Łódź" };
  return LogRecord.encode({ id: "e", type, timestamp: 1, originJson, dataJson }, stamp).detached();
}

const output = JSON.stringify('測試 "result":\\\n'.repeat(100));

it("outlines an event as it is, but for a result that no audit reads", () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\,:{}[é測😀\u00a0\u0085a') });
  const value = fc.oneof(fc.constant(JSON.parse(output)), text, fc.jsonValue());
  const data = fc.record(
    {
      before: value,
      result: value,
      status: fc.constantFrom("success", "error"),
      usage: fc.record({ result: value }),
    },
    { requiredKeys: [] },
  );
  const origin = fc.constantFrom(undefined, `{"é":1,"data":{"result":${output}}}`);
  fc.assert(
    fc.property(data, origin, (sent, originJson) => {
      const json = JSON.stringify(sent);
      const [record, { event }] = [stored(json, { originJson }), stored(json, { originJson })];
      const leftOut = record.outline.data.result === null && "result" in sent && sent.status !== "error";
      expect(record.outline).toEqual(leftOut ? { ...event, data: { ...event.data, result: null } } : event);
      expect([record.dataBytes.toString(), record.dataJson, record.event]).toEqual([json, json, event]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

it.each([
  ["a success", `{"result":${output},"status":"success"}`, "tool.result", null],
  ["a failure", `{"result":${output},"status":"error"}`, "tool.result", JSON.parse(output)],
  [
    "a failure told last",
    `{"status":"success","result":${output},"status":"error"}`,
    "tool.result",
    JSON.parse(output),
  ],
  ["another type", `{"result":${output}}`, "custom", JSON.parse(output)],
])("outlines the result of %s", (_, json, type, result) => {
  expect(stored(json, { type }).outline.data.result).toBe(result);
});

it("keeps numbers exact in an outline", () => {
  const { data } = stored(`{"result":${output},"id":18446744073709551617}`).outline;
  expect(data).toEqual({ result: null, id: new ExactNumber("18446744073709551617") });
});

it("encodes records of any size whole, and each in memory of its own", () => {
  const sent = [0, 1, 87_000, 87_250, 87_380, 87_382, 300_000].map(
    (count) => `{"a":"${"測".repeat(count)}"}`,
  );
  const stamp = { seq: 1, sessionId: "s", receivedAt: 2, actor: "local" };
  const records = sent.map((dataJson) =>
    LogRecord.encode({ id: "e", type: "custom", timestamp: 1, dataJson }, stamp),
  );
  expect(records.map((record) => JSON.stringify(record.event.data))).toEqual(sent);
});
