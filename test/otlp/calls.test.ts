import { countEvent, emptyTally, totalsOf } from "@trajectory/core/session";
import fc from "fast-check";
import { expect, it } from "vitest";
import { ask, chat, delegatingRun, guardedRun, message, reply, text, timed, tool } from "./agent-run.ts";
import { said, singly, steps, stored } from "./mapping.ts";
import { traces } from "./telemetry.ts";

function totals(events) {
  const tally = emptyTally();
  for (const event of events) countEvent(tally, event);
  return totalsOf(tally);
}

/** Every span at least once, in any order and any batches. */
const deliveries = (spans) =>
  fc
    .tuple(
      fc.shuffledSubarray(spans, { minLength: spans.length }),
      fc.array(fc.integer({ min: 1, max: 3 }), { minLength: spans.length }),
      fc.shuffledSubarray(spans),
    )
    .map(([order, sizes, again]) =>
      [...sizes.map((_, index) => order.slice(total(sizes, index), total(sizes, index + 1))), again].map(
        (batch) => traces(...batch),
      ),
    );
const total = (sizes: number[], count: number) => sizes.slice(0, count).reduce((sum, size) => sum + size, 0);

it("records a run with a refused call in order, and its final message once", () => {
  expect(said(stored(traces(...guardedRun)))).toEqual([
    "user.message Tidy up.",
    "agent.message Working.",
    "tool.call write_file",
    "tool.call read_file",
    "tool.result success",
    "tool.result error",
    "agent.message One more.",
    "tool.call delete_file",
    "tool.approval.requested delete_file",
    "tool.approval.resolved denied",
    "tool.result not_run",
    "agent.message Done.",
  ]);
});

it("counts that run the same however its spans are ordered, batched and repeated", () => {
  const expected = {
    user_messages: 1,
    tool_calls: 3,
    tool_results: 3,
    tool_failures: 1,
    approvals_requested: 1,
    approvals_denied: 1,
    errors: 0,
    input_tokens: 30,
  };
  fc.assert(
    fc.property(deliveries(guardedRun), (requests) => {
      const events = stored(...requests);
      expect(totals(events)).toMatchObject(expected);
      expect(
        said(events)
          .filter((line) => line.startsWith("agent"))
          .sort(),
      ).toEqual(["agent.message Done.", "agent.message One more.", "agent.message Working."]);
      expect(events.filter(({ data }) => data.span)).toHaveLength(guardedRun.length);
      const ids = events.map(({ id }) => id);
      for (const [index, { data }] of events.entries())
        if (data.toolCallId) expect(ids.slice(0, index)).toContain(data.toolCallId);
    }),
    { seed: 6, numRuns: 400 },
  );
});

it.each([
  ["the same id", () => "c1"],
  ["no id", () => undefined],
  ["their own ids", (turn: number) => `c${turn}`],
])("counts equal calls with %s in an application's own loop, in any order", (_name, idOf) => {
  const history = [message("user", text("Go."))];
  const spans = [1, 2, 3, 4].map((turn) => {
    const output = turn < 4 ? ask(idOf(turn), "bash", { command: "make" }) : text("Done.");
    const span = timed([turn, 1, 0, turn * 100, turn * 100 + 50], chat(history, [output]));
    history.push(message("assistant", output), message("tool", reply(idOf(turn), "ok")));
    return span;
  });
  fc.assert(
    fc.property(deliveries(spans), (requests) => {
      expect(totals(stored(...requests))).toMatchObject({ user_messages: 1, tool_calls: 3, tool_results: 3 });
    }),
    { seed: 6, numRuns: 200 },
  );
  // The spans do not say whether the tool succeeded.
  expect(steps(stored(traces(...spans)))[2].data).toMatchObject({
    result: "ok",
    status: undefined,
    duration_ms: null,
  });
});

it.each([
  ["together", [traces(...delegatingRun)]],
  ["as they end", singly(delegatingRun)],
  ["in reverse", singly(delegatingRun.toReversed())],
])("gives a subagent a session of its own when the spans come %s", (_name, requests) => {
  const events = stored(...requests);
  const [own, inner] = [true, false].map((wanted) =>
    events.filter(({ sessionId }) => (sessionId === "run") === wanted),
  );
  expect(totals(own)).toMatchObject({ user_messages: 1, tool_calls: 1, tool_results: 1, input_tokens: 20 });
  expect(own.flatMap(({ data }) => data.config?.system ?? [])).toEqual(["Be brief."]);
  expect(new Set(inner.map(({ sessionId }) => sessionId)).size).toBe(1);
  expect(inner[0]).toMatchObject({ type: "session.created", data: { parentSessionId: "run" } });
  expect(said(inner)).toEqual(["agent.message Because."]);
  expect(totals(inner)).toMatchObject({ input_tokens: 10 });
});

it("does not take a later, separate model call in one trace for a subagent", () => {
  const extraction = timed(
    [1, 2, 1, 10, 20],
    chat([message("user", text("Extract."))], [ask("c1", "answer", {})]),
  );
  const summary = timed([1, 3, 1, 30, 40], chat([message("user", text("Sum up."))], [text("Fine.")]));
  expect(new Set(stored(...singly([extraction, summary])).map(({ sessionId }) => sessionId))).toEqual(
    new Set(["run"]),
  );
});

it("records the arguments that a tool ran with if they were changed, but not if defaults were added", () => {
  const asked = timed([1, 2, 1, 10, 20], chat([], [ask("c1", "write_file", { path: "a.md" })]));
  const ranWith = (args: object) =>
    stored(traces(asked, timed([1, 3, 1, 30, 40], tool(ask("c1", "write_file", args))))).filter(
      ({ data }) => data.name === "nested_call",
    );
  expect(ranWith({ path: "other.md" })).toMatchObject([
    { data: { params: { path: "other.md" }, status: "success" } },
  ]);
  expect(ranWith({ path: "a.md", mode: "w" })).toEqual([]);
});

it("records the system prompt again only when it changes", () => {
  const spans = ["A", "A", "B", "A"].map((system, turn) =>
    timed([turn + 1, 1, 0, turn * 100, turn * 100 + 50], chat([], [], system)),
  );
  expect(stored(...singly(spans)).flatMap(({ data }) => data.config?.system ?? [])).toEqual(["A", "B", "A"]);
});
