import fc from "fast-check";
import { expect, it } from "vitest";
import { stringifyJson } from "../../src/base/json/exact.ts";
import { ExactNumber } from "../../src/base/json/value.ts";
import { LogRecord } from "../../src/events/record.ts";

/** As a reader gets it: bytes, with nothing decoded yet. */
function stored(dataJson: string, { originJson = undefined } = {}) {
  const stamp = { seq: 1, sessionId: "s", receivedAt: 2, actor: "key:Łódź" };
  return LogRecord.encode(
    { id: "e", type: "tool.result", timestamp: 1, originJson, dataJson },
    stamp,
  ).detached();
}

const output = JSON.stringify('測試 "result":\\\n'.repeat(100));

it("finds the data of a record, whatever it and the origin hold", () => {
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
      const record = stored(json, { originJson });
      expect([record.dataJson, stringifyJson(record.event.data)]).toEqual([json, json]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("keeps numbers exact", () => {
  const { data } = stored(`{"result":${output},"id":18446744073709551617}`).event;
  expect(data).toEqual({ result: JSON.parse(output), id: new ExactNumber("18446744073709551617") });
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
