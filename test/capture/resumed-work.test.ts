/** Where the work of a resumed agent is recorded. */
import { appendFile, mkdir, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { resumptionOf } from "@trajectory/importers/resume-mark";
import { describe, expect, test } from "vitest";
import { message } from "../support/api.ts";
import { claudeRows, codexRow, codexTurn, dshHeader, jsonl, numbered } from "./logs.ts";
import { agents, call, result, resuming, twoTurns } from "./resuming.ts";

const { scene, session, resume } = resuming({
  config: { rules: [{ name: "ask", match: { command: "make" }, action: "ask" }] },
});

/** Appends the same work each time, with the same ids: a prompt, a shell call and tokens. */
async function work({ agent, path, rows, agentSessionId }) {
  const shell = { command: "make" };
  const step = { turn: 9, step: 1 };
  const { user, call, result } = claudeRows(agentSessionId);
  const added = {
    codex: () =>
      codexTurn(1, 107, 1, [
        { type: "function_call", name: "exec_command", arguments: '{"cmd":"make"}', call_id: "c1" },
        { type: "function_call_output", call_id: "c1", output: "Process exited with code 0\nOutput:\n" },
      ]),
    dsh: () =>
      numbered(
        [
          ["user/message", { id: "h1", content: "Prompt 1", source: { kind: "user" } }],
          ["assistant/message", { ...step, message: { id: "a1", content: [] }, usage: { outputTokens: 7 } }],
          ["tool/call", { ...step, callId: "c1", name: "bash", arguments: JSON.stringify(shell) }],
          ["tool/result", { ...step, message: { source: { callId: "c1" }, content: "made" } }],
        ],
        rows.length - 1,
      ),
    "claude-code": () => [
      user("Prompt 1", { parentUuid: rows.at(-1).uuid }),
      call("m1", "c1", "Bash", shell, 7),
      result("c1", "made"),
    ],
  }[agent]();
  await appendFile(path, jsonl(added));
  return scene.import(path);
}
const turns = (n: number) => ({ user_messages: n, tool_calls: n, tool_results: n, output_tokens: 7 * n });

async function prompts(id: string) {
  const { messages } = await scene.client.session(id).getContext();
  return messages.filter(({ role }) => role === "user").map(({ content }) => content);
}

describe.each(agents)("in %s", (agent) => {
  test("new work lands in the fork, and in a fork of that, once", async () => {
    const parent = await session(twoTurns);
    const fork = await resume(parent, agent, { afterEvent: "one" });
    expect(fork.text).toContain("first");
    expect(fork.text).not.toContain("second");
    expect((await stat(fork.path)).mode & 0o777).toBe(0o600);
    expect((await stat(dirname(fork.path))).mode & 0o777).toBe(0o700);
    const events = await scene.events(fork.sessionId);
    await scene.import(fork.path);
    expect(await scene.events(fork.sessionId)).toEqual(events);

    expect(await work(fork)).toMatchObject([{ sessionId: fork.sessionId, duplicates: 0, damaged: 0 }]);
    expect(resumptionOf(fork.agentSessionId, fork.path).sessionId).toBe(fork.sessionId);
    expect(await scene.import(fork.path)).toMatchObject([{ added: 0, damaged: 0 }]);
    expect(await scene.report(fork.sessionId)).toMatchObject(turns(1));

    const last = String((await scene.events(fork.sessionId)).length);
    const next = await resume(fork.sessionId, agent, { afterEvent: last });
    expect(await work(next)).toMatchObject([{ sessionId: next.sessionId, duplicates: 0, damaged: 0 }]);
    expect(await scene.report(next.sessionId)).toMatchObject(turns(1));
    expect(await prompts(next.sessionId)).toEqual(["first", "Prompt 1", "Prompt 1"]);
    expect(await scene.events(parent)).toHaveLength(5);
  });

  test("the session itself goes on after a restore, twice, even if it is archived", async () => {
    const id = await session([...twoTurns, call("w", "write_file", { path: "late.txt" }), result("w", "ok")]);
    await scene.client.session(id).restore({ toEvent: "one" });
    await scene.server.api.finish(await scene.server.api.post("/v1/archive", { olderThanMs: 0 }));
    expect(await scene.session(id)).toMatchObject({ status: "archived" });
    for (const _ of [1, 2]) {
      const resumed = await resume(id, agent);
      expect(resumed.text).not.toMatch(/second|late\.txt/);
      expect(resumed.notes).toMatch(/not rewound.*\n {2}late\.txt/);
      expect(await work(resumed)).toMatchObject([{ sessionId: id, duplicates: 0, damaged: 0 }]);
    }
    expect(await prompts(id)).toEqual(["first", "Prompt 1", "Prompt 1"]);
    expect(await scene.report(id)).toMatchObject({ output_tokens: 14 });
  });

  test("an approval from before the fork covers no new call", async () => {
    const asked = { tool: "bash", params: { command: "make" }, callId: "c1" };
    const parent = await session([
      message("first"),
      { id: "q", type: "tool.approval.requested", data: asked },
    ]);
    const lead = await scene.server.as("lead", "admin");
    const { head } = (await lead.post(`/v1/sessions/${parent}/approvals/q`, { decision: "allowed" })).body;
    const fork = await resume(parent, agent, { afterEvent: String(head.seq) });
    await work(fork);
    expect((await scene.report(fork.sessionId)).unapproved_calls).toMatchObject([{ status: "success" }]);
  });

  test("a guarded call with the id of an inherited one is asked about anew, and counts once", async () => {
    const proposed = { callId: "c1", tool: "bash", params: { command: "make" } };
    const parent = await session([message("first"), { id: "c", type: "tool.call", data: proposed }]);
    const lead = await scene.server.as("lead", "admin");
    const propose = async (id) => (await scene.server.api.post(`/v1/sessions/${id}/guard`, proposed)).body;
    const { approvalId } = await propose(parent);
    await lead.post(`/v1/sessions/${parent}/approvals/${approvalId}`, { decision: "allowed" });
    await scene.client.session(parent).append([result("c", "made")]);
    const fork = await resume(parent, agent, { afterEvent: "c.result" });
    expect(await propose(fork.sessionId)).toMatchObject({ verdict: "pending" });
    await work(fork);
    expect(await scene.report(fork.sessionId)).toMatchObject({
      ...turns(1),
      unguarded_calls: [],
      unapproved_calls: [{ status: "success" }],
    });
  });
});

test("going back into the history that we wrote restores the session to that point", async () => {
  const codex = await resume(await session(twoTurns), "codex");
  await appendFile(
    codex.path,
    jsonl([codexRow(1, "event_msg", { type: "thread_rolled_back", num_turns: 1 })]),
  );
  await work(codex);
  expect(await prompts(codex.sessionId)).toEqual(["first", "Prompt 1"]);

  const claude = await resume(await session(twoTurns), "claude-code");
  await work({ ...claude, rows: claude.rows.slice(0, 2) });
  expect(await prompts(claude.sessionId)).toEqual(["first", "Prompt 1"]);
});

test("a compaction may keep part of the history that we wrote", async () => {
  const { sessionId, path, rows } = await resume(await session(twoTurns), "dsh");
  const surfaceOp = { op: "replace", end: rows.find(({ type }) => type === "assistant/message").seq };
  await appendFile(
    path,
    jsonl(numbered([["user/message", { id: "k", content: "Summary" }, { surfaceOp }]], rows.length - 1)),
  );
  await scene.import(path);
  expect(await prompts(sessionId)).toEqual(["Summary", "second"]);
});

test("subagents are children of the session that was resumed", async () => {
  const id = await session(twoTurns);
  const claude = await resume(id, "claude-code");
  const side = claudeRows(claude.agentSessionId).user("Look", { isSidechain: true, agentId: "a7" });
  const folder = join(claude.path.replace(/\.jsonl$/, ""), "subagents");
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "agent-a7.jsonl"), jsonl([side]));
  const dsh = await resume(id, "dsh");
  const header = dshHeader("child", 0, {
    origin: "subagent",
    parentSession: dsh.agentSessionId,
    delegationDepth: 1,
  });
  await scene.write(join(basename(scene.home), "dsh/sessions/--a--/child/session.jsonl"), jsonl([header]));
  await scene.import(scene.home);
  for (const child of [`${id}.agent-a7`, "child"])
    await expect.poll(() => scene.session(child)).toMatchObject({ parentId: id, relation: "subagent" });
});

test("a copy of a resumed transcript under another id is a fork, which counts none of the history", async () => {
  const id = await session(twoTurns);
  const resumed = await resume(id, "claude-code");
  const path = await scene.write(
    "copy.jsonl",
    jsonl(resumed.rows.map((row) => ({ ...row, sessionId: "copy" }))),
  );
  expect(resumptionOf("copy", path)).toBeUndefined();
  await work({ ...resumed, path, agentSessionId: "copy" });
  expect(await scene.report("copy")).toMatchObject(turns(1));
  await expect.poll(() => scene.session("copy")).toMatchObject({ parentId: id });
});
