/** Every reader of a session uses the one session model, so they must all say the same of any session. */
import { Line } from "@trajectory/core/events";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runExport } from "../../../test/exports/team.ts";
import { startTestServer, type TestServer } from "../../../test/support/server.ts";
import { stepsOf } from "../src/session/steps.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

// Few ids and few subjects, so that events often meet: early, late and more than once.
const callId = fc.constantFrom("c0", "c1", "c2");
const requestId = fc.constantFrom("q0", "q1", "q2");
const intent = fc.constantFrom(
  { tool: "write_file", params: { path: "a" } },
  { tool: "write_file", params: { path: "a", content: "other" } },
  { tool: "write_file", params: { path: "b" } },
  { tool: "bash", params: { command: "ls" } },
  { tool: "deploy", params: { env: "test" } },
);
const decision = fc.constantFrom("allowed", "denied");
const event = (id, type, data) => fc.record({ id, type: fc.constant(type), data });
const newId = fc.constant(undefined);
const result = event(
  newId,
  "tool.result",
  fc.record({ toolCallId: callId, status: fc.constantFrom("success", "OK", "Failed", "not_run", "odd") }),
);
const action = fc.oneof(
  { weight: 4, arbitrary: event(callId, "tool.call", intent) },
  { weight: 4, arbitrary: result },
  {
    weight: 4,
    arbitrary: event(
      requestId,
      "tool.approval.requested",
      fc
        .tuple(intent, fc.record({ toolCallId: callId, live: fc.boolean() }, { requiredKeys: [] }))
        .map(([asked, more]) => ({ ...asked, ...more })),
    ),
  },
  {
    weight: 3,
    arbitrary: event(
      newId,
      "tool.approval.resolved",
      fc.record({ approvalId: requestId, decision: fc.oneof(decision, fc.constantFrom("Approve", "maybe")) }),
    ),
  },
  event(newId, "agent.message", fc.record({ usage: fc.record({ prompt_tokens: fc.nat(99) }) })),
  { weight: 3, arbitrary: fc.record({ decide: requestId, decision }) },
  {
    weight: 2,
    arbitrary: fc.record({ move: fc.constantFrom("restore", "restore", "fork"), back: fc.nat(8) }),
  },
);

/** Cases that generated stories meet too seldom to rely on: a write left pending, and one that a fork answers. */
const write = { tool: "write_file", params: { path: "a" } };
const rareStory = [
  { id: "q0", type: "tool.approval.requested", data: write },
  { id: "c0", type: "tool.call", data: write },
  { move: "fork", back: 0 },
  { decide: "q0", decision: "allowed" },
  { type: "tool.result", data: { toolCallId: "c0", status: "success" } },
  { move: "restore", back: 1 },
];

/** Plays one story, and returns the sessions that it made. */
async function play(name: string, actions) {
  const { api } = server;
  const ids = [name];
  let known = new Set();
  let unsent = [{ type: "session.created" }];
  const send = async () => {
    if (unsent.length > 0) expect((await api.append(ids.at(-1), unsent)).status).toBeLessThan(300);
    unsent = [];
  };
  for (const each of actions) {
    const path = `/v1/sessions/${ids.at(-1)}`;
    if (each.type) {
      if (!each.id || !known.has(each.id)) unsent.push(each);
      known.add(each.id);
      continue;
    }
    await send();
    // The server refuses to decide a request that is missing, decided or restored away, which leaves no event.
    if (each.decide) await api.post(`${path}/approvals/${each.decide}`, { decision: each.decision });
    else {
      const events = await api.events(ids.at(-1));
      const { id } = events[Math.max(0, events.length - 1 - each.back)];
      if (each.move === "fork") ids.push(`${name}-${ids.length}`);
      const body = each.move === "fork" ? { afterEvent: id, id: ids.at(-1) } : { toEvent: id };
      expect((await api.post(`${path}/${each.move}`, body)).status).toBeLessThan(300);
      known = new Set((await api.events(ids.at(-1))).map((kept) => kept.id));
    }
  }
  await send();
  return ids;
}

const sorted = (rows) => rows.map((row) => row.join(" ")).sort();
const idsOf = (rows) => rows.map(({ id }) => id).sort();

function expectRowsToMatchReport(steps, report) {
  const calls = new Map(steps.filter(({ call }) => call).map((step) => [step.call.id, step]));
  const own = [...calls.values()].filter(({ call }) => !call.inherited);
  expect(own).toHaveLength(report.tool_calls);
  for (const row of [...report.unapproved_calls, ...report.effect_unknown, ...report.unclassified_calls]) {
    const step = calls.get(row.id);
    if (!step) continue;
    expect([step.standing?.verdict, step.standing?.verified ?? false, step.judgement.differs]).toEqual([
      ["allowed", "denied"].find((verdict) => verdict === row.approval),
      row.approval_verified,
      row.requested !== null,
    ]);
  }
  for (const { tool, failures } of report.tools)
    expect(own.filter(({ call, judgement }) => call.data.tool === tool && judgement.failed)).toHaveLength(
      failures,
    );
}

function expectStateToMatchRows(state, events) {
  const restores = events.filter(({ toSeq }) => toSeq).map(({ seq, toSeq }) => [seq, toSeq]);
  const line = new Line(restores, events.length);
  const steps = stepsOf(events.filter(({ seq }) => line.has(seq)));
  const open = steps.filter(({ call, judgement }) => call && judgement.status === "no_result");
  expect(idsOf(state.openCalls)).toEqual(idsOf(open.map(({ call }) => call)));
  // A row holds only events with the same marks, so this looks at the whole line for a request's decisions.
  const decisions = steps.flatMap((step) => step.decisions);
  const waiting = steps
    .flatMap(({ request }) => request ?? [])
    .filter(
      ({ id, data }) =>
        !decisions.some((each) => each.data.approvalId === id && (each.verified || !data.live)),
    );
  expect(idsOf(state.pendingApprovals)).toEqual(idsOf(waiting));
}

test("the state, the report, the team tables and the viewer's rows agree", async () => {
  const { api } = server;
  const stories = fc.sample(fc.array(action, { minLength: 6, maxLength: 20 }), { seed: 12, numRuns: 40 });
  const ids = [];
  for (const [at, actions] of [rareStory, ...stories].entries()) ids.push(...(await play(`s${at}`, actions)));
  const { rows } = await runExport(server, { format: "csv" });
  const tables = { sessions: rows("sessions"), approvals: rows("approvals"), files: rows("files") };
  const seen = new Set();

  for (const id of ids) {
    const [sessions, approvals, files] = Object.values(tables).map((table) =>
      table.filter(({ session_id }) => session_id === id),
    );
    const events = await api.events(id);
    const state = (await api.get(`/v1/sessions/${id}/state`)).body;
    const report = (await api.get(`/v1/sessions/${id}/report`)).body;
    const steps = stepsOf(events);
    expectRowsToMatchReport(steps, report);
    expectStateToMatchRows(state, events);

    for (const name of Object.keys(state.counters)) expect(Number(sessions[0][name])).toBe(report[name]);
    if (!events.some(({ inherited, restoredAway }) => inherited || restoredAway)) {
      expect(report).toMatchObject(state.counters);
      seen.add("one line");
    }
    const decided = (row) => [row.id, row.decision, row.verified, row.tool_call_id ?? ""];
    expect(sorted(approvals.map(decided))).toEqual(sorted(report.approvals.map(decided)));
    const modified = files.filter(({ effect }) => effect === "modified");
    expect([...new Set(modified.map(({ path }) => path))].sort()).toEqual(report.files_modified);
    for (const file of files) {
      // The row of an inherited call stands at its result, in the fork that recorded that.
      const { toolCallId = file.id } = events.find((each) => each.id === file.id).data;
      const { judgement } = steps.find(({ call }) => call?.id === toolCallId);
      expect([
        judgement.approval,
        judgement.status === "success",
        String(judgement.ranDespiteDenial),
      ]).toEqual([file.approval, file.effect === "modified", file.ran_despite_denial]);
      seen.add(file.approval).add(`verified ${file.approval_verified}`).add(`away ${file.restored_away}`);
      if (toolCallId !== file.id) seen.add("inherited call");
    }
  }
  const hardCases = [
    "one line",
    "allowed",
    "denied",
    "pending",
    "verified true",
    "away true",
    "inherited call",
  ];
  expect([...seen]).toEqual(expect.arrayContaining(hardCases));
});
