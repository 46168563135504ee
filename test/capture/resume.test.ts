import { appendFile, mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { resumeSession } from "@trajectory/cli/resume";
import { limits } from "@trajectory/core";
import { splitOverflow } from "@trajectory/core/events";
import { resumptionOf } from "@trajectory/importers/resume-mark";
import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { erase } from "../erasure/scene.ts";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { message } from "../support/api.ts";
import {
  claudeRows,
  codexLog,
  codexRow,
  codexTurn,
  dshHeader,
  dshLog,
  jsonl,
  numbered,
  uuid7,
  zstdFrame,
} from "./logs.ts";
import { homeAt, recording } from "./recording.ts";

const scene = recording({
  auth: true,
  config: { rules: [{ name: "ask", match: { command: "make" }, action: "ask" }] },
});
const agents = ["codex", "dsh", "claude-code"] as const;

let count = 0;
let home = "";
beforeEach(async () => {
  home = join(scene.folder, `home${++count}`);
  for (const [name, value] of Object.entries(homeAt(home))) vi.stubEnv(name, value);
  // With a plain log beside it, the one that we write is plain too, and so can be read here.
  await scene.write(`home${count}/dsh/sessions/--a--/other/session.jsonl`, "");
});
afterAll(() => vi.unstubAllEnvs());

const said = (id, content = id) => ({ id, type: "agent.message", data: { content } });
const call = (id, tool, params) => ({ id, type: "tool.call", data: { tool, params } });
const result = (toolCallId, result, status = "success") => ({
  id: `${toolCallId}.result`,
  type: "tool.result",
  data: { toolCallId, status, result },
});
const twoTurns = [message("first"), said("one"), message("second"), said("two")];

async function session(events: object[]) {
  const id = `s${++count}`;
  await scene.client.session(id).append(events);
  return id;
}

async function resume(id: string, agent, options = {}, client = scene.client) {
  const resumed = await resumeSession(client, id, { agent, ...options });
  const text = await readFile(resumed.path, "utf8");
  const rows = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { ...resumed, agent, text, rows, notes: resumed.notes.join("\n") };
}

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

  test("the history is valid, and what it lacks is said", async () => {
    const image = (data) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } });
    const id = await session([
      { type: "session.created", data: { config: { system: "Old rules", cwd: "/no/such/folder" } } },
      message("forgotten"),
      { type: "custom", data: { name: "compaction", messages: [{ role: "user", content: "Summary" }] } },
      { type: "custom", data: { name: "context", role: "user", content: "<environment_context>old" } },
      {
        type: "user.message",
        data: { content: `Use ghp_${"a1B2".repeat(9)}`, attachments: [image("AAAA"), image("cut…")] },
      },
      { type: "agent.thinking", data: { content: "Musing" } },
      call("a", "look", { n: 1 }),
      call("b", "look", { n: 2 }),
      result("b", "seen"),
    ]);
    const { text, notes, launch } = await resume(id, agent);
    expect(text).toMatch(/Summary.*REDACTED.*look.*look.*No result was recorded.*seen/s);
    expect(text).not.toMatch(/forgotten|Old rules|environment_context|Musing|cut…/);
    expect(text.includes("AAAA")).toBe(agent !== "dsh");
    const images = agent === "dsh" ? 2 : 1;
    expect(notes).toMatch(new RegExp(`masked in 1 event; ${images} images?.*reasoning; the system prompt`));
    expect(notes).toMatch(
      /\/no\/such\/folder is not on this machine.*Closed 1 call.*2 calls of another agent/s,
    );
    expect(launch.cwd).toBe(process.cwd());
  });
});

test("content that overflowed is carried whole", async () => {
  const content = `${"word ".repeat(limits.eventBytesMax / 5)}the end`;
  const id = await session([message("first")]);
  await scene.client
    .session(id)
    .appendLines(splitOverflow(JSON.stringify(said("long", content)), (json) => ({ json })));
  expect((await resume(id, "codex")).text.includes(content)).toBe(true);
  expect((await resume(id, "codex", { afterEvent: "long" })).notes).toContain("the end of 1 event");
});

test("Codex gets its own patches back as they were, and the user the commit and the later files", async () => {
  const [, ...rows] = codexLog(uuid7(50));
  const meta = {
    id: uuid7(50),
    cwd: scene.folder,
    git: { commit_hash: "abc123" },
    base_instructions: { text: "Rules" },
  };
  await scene.import(await scene.write("codex.jsonl", jsonl([codexRow(0, "session_meta", meta), ...rows])));
  const whole = await resume(uuid7(50), "codex");
  expect(whole.rows[0].payload).toMatchObject({ cwd: scene.folder, base_instructions: { text: "Rules" } });
  const patch = whole.rows.find(({ payload }) => payload.name === "apply_patch").payload;
  expect(patch).toMatchObject({ type: "custom_tool_call", input: expect.stringMatching(/^\*\*\* Begin/) });
  const { notes } = await resume(uuid7(50), "codex", { afterEvent: "result:c1" });
  expect(notes).toMatch(/written after this point:\n {2}src\/é\.rs\n1 later call.*\n.*commit abc123/);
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
  await scene.write(`home${count - 1}/dsh/sessions/--a--/child/session.jsonl`, jsonl([header]));
  await scene.import(home);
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

test("the harness's log is compressed unless its others are not", async () => {
  await scene.import(await scene.write("dsh.jsonl", jsonl(dshLog(0))));
  vi.stubEnv("DSH_HOME", join(home, "fresh"));
  const { path, agentSessionId } = await resumeSession(scene.client, "dsh-1", { agent: "dsh" });
  expect(path).toMatch(new RegExp(`${agentSessionId}/session.jsonl.zstd$`));
  await appendFile(path, zstdFrame(jsonl(numbered([["turn/start", { turn: 2 }]], 1000))));
  expect(await scene.import(path)).toMatchObject([{ sessionId: "dsh-1", added: 2, damaged: 0 }]);
});

test("someone else's session can be forked, but not continued", async () => {
  const id = await session(twoTurns);
  const clientOf = async (role) =>
    new DSHClient({ baseUrl: scene.server.url, apiKey: (await scene.server.as(role, role)).key });
  const member = await clientOf("member");
  await expect(resume(id, "codex", {}, member)).rejects.toThrow("Fork it with --after-event 5.");
  const { sessionId, notes } = await resume(id, "codex", { afterEvent: "5" }, member);
  expect(notes).toMatch(/needs the key of \S+, of \S*member\S* or of an admin/);
  expect((await resume(sessionId, "codex", {}, member)).sessionId).toBe(sessionId);
  await expect(resume(id, "codex", {}, await clientOf("auditor"))).rejects.toThrow("may not resume");
});

test("a fork that fails leaves no log behind", async () => {
  const parent = await scene.client.getSession(await session(twoTurns));
  parent.fork = () => Promise.reject(new Error("Unavailable"));
  const client = Object.assign(new DSHClient({ baseUrl: scene.server.url, apiKey: scene.server.adminKey }), {
    getSession: async () => parent,
  });
  const before = await readdir(home, { recursive: true });
  for (const agent of agents)
    await expect(resume(parent.id, agent, { afterEvent: "one" }, client)).rejects.toThrow("Unavailable");
  expect(await readdir(home, { recursive: true })).toEqual(before);
});

test("a fork whose answer is lost is used, or else named", async () => {
  const id = await session(twoTurns);
  let down = false;
  async function resumeThrough(staysDown) {
    const proxy = await scriptedServer(async (request) => {
      if (down) return "drop";
      const answer = await forward(scene.server.url, request);
      if (request.method !== "POST") return answer;
      down = staysDown;
      return "drop";
    });
    const client = new DSHClient({ baseUrl: proxy.url, apiKey: scene.server.adminKey, retries: 0 });
    return resume(id, "codex", { afterEvent: "one" }, client);
  }
  expect(await scene.session((await resumeThrough(false)).sessionId)).toMatchObject({ parentId: id });
  await expect(resumeThrough(true)).rejects.toThrow(/If [\da-f-]{36} exists, resume it/);
});

test("the harness is given the project's plugin once, and a guard that would be lost is said", async () => {
  const id = await session(twoTurns);
  await scene.client.session(id).guard({ tool: "bash", params: { command: "ls" } });
  const plugin = JSON.stringify([{ insert: [{ id: "trajectory", config: { guard: true } }] }]);
  const patch = await scene.write("guarded/.dsh/cordis.patch.yml", plugin);
  const options = { cwd: join(scene.folder, "guarded") };
  const harness = await resume(id, "dsh", options);
  expect(harness.launch.args.join(" ")).toContain(`--patch ${patch} --patch `);
  expect(harness.notes).not.toContain("no guard");
  expect((await resume(id, "codex", options)).notes).toContain("no guard was found for Codex");
  await writeFile(join(home, "dsh/cordis.patch.yml"), plugin);
  expect((await resume(id, "dsh", options)).launch.args).not.toContain(patch);
  await writeFile(patch, "[");
  await expect(resume(id, "dsh", options)).rejects.toThrow("might run without its guard");
});

test("what was erased is not written, and is not passed off as empty", async () => {
  const id = await session([message("m", "private"), call("c", "look", {}), result("c", "private")]);
  await erase(scene.server.api, id, "m", "c.result");
  const { text, notes } = await resume(id, "codex");
  expect(text).not.toContain("private");
  expect(text).toMatch(/"text":"\[Erased from the record\]".*"output":"\[Erased from the record\]"/s);
  expect(notes).toContain("2 erased events");
});
