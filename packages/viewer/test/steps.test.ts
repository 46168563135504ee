import { eventTypes } from "@trajectory/core/events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stepsOf } from "../src/session/steps.ts";

const log = (...events) =>
  events.map(([id, type, data = {}, marks = {}], i) => ({
    seq: i + 1,
    timestamp: 1000 * i,
    id,
    type,
    data,
    ...marks,
  }));
const rows = (steps) => steps.map(({ events }) => events.map(({ id }) => id).join(" "));
const edit = (path: string) => ({ tool: "file_edit", params: { path } });

test("parallel calls each find their own result", () => {
  const steps = stepsOf(
    log(
      ["a", "tool.call"],
      ["b", "tool.call"],
      ["rb", "tool.result", { toolCallId: "b", duration_ms: 7 }],
      ["ra", "tool.result", { toolCallId: "a" }],
    ),
  );
  expect(rows(steps)).toEqual(["a ra", "b rb"]);
  expect(steps.map(({ judgement }) => judgement.durationMs)).toEqual([3000, 7]);
});

test("a request that names no call covers the next call of its tool and path, and only that one", () => {
  const events = log(
    ["ask", "tool.approval.requested", edit("a")],
    ["yes", "tool.approval.resolved", { approvalId: "ask" }],
    ["other", "tool.call", edit("b")],
    ["first", "tool.call", edit("a")],
    ["second", "tool.call", edit("a")],
  );
  expect(rows(stepsOf(events))).toEqual(["ask yes first", "other", "second"]);
});

test("a second result, and one with other marks, keep rows of their own", () => {
  const answer = { toolCallId: "c" };
  const events = log(
    ["c", "tool.call"],
    ["away", "tool.result", answer, { restoredAway: true }],
    ["r1", "tool.result", answer],
    ["r2", "tool.result", answer],
  );
  expect(rows(stepsOf(events))).toEqual(["c r1", "away", "r2"]);
});

test("a later claim does not outweigh a verified decision", () => {
  const about = { approvalId: "ask" };
  const [step] = stepsOf(
    log(
      ["ask", "tool.approval.requested"],
      ["real", "tool.approval.resolved", about, { verified: true }],
      ["claim", "tool.approval.resolved", about],
    ),
  );
  expect(step.standing.id).toBe("real");
});

test("an event from outside the list completes a step without making or moving a row", () => {
  const [call, idle, message, result] = log(
    ["c", "tool.call"],
    ["idle", "tool.call"],
    ["m", "user.message"],
    ["r", "tool.result", { toolCallId: "c" }],
  );
  expect(rows(stepsOf([message, result], [call, idle]))).toEqual(["m", "c r"]);
});

test("whatever events refer to, each is in exactly one row", () => {
  const name = fc.constantFrom("e0", "e1", "e2", "e3", "", null, undefined, 7);
  const event = fc.tuple(
    fc.constantFrom(...eventTypes),
    fc.record({ toolCallId: name, approvalId: name, callId: name, tool: name }),
  );
  fc.assert(
    fc.property(fc.array(event, { maxLength: 30 }), (drawn) => {
      const events = log(...drawn.map(([type, data], i) => [`e${i}`, type, data]));
      expect(
        stepsOf(events)
          .flatMap((step) => step.events)
          .sort((a, b) => a.seq - b.seq),
      ).toEqual(events);
    }),
    { seed: 7 },
  );
});
