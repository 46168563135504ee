import { utimes } from "node:fs/promises";
import { dirname } from "node:path";
import fc from "fast-check";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import {
  atifDocument,
  claudeLog,
  claudeRows,
  claudeSubagentLog,
  codexLog,
  codexRow,
  codexTurn,
  dshHeader,
  dshLog,
  growingLogs,
  jsonl,
  numbered,
  t0,
  uuid7,
  zstdFrame,
} from "./logs.ts";
import { recording } from "./recording.ts";

const scene = recording();
const record = async (name, rows, session) => scene.import(await scene.write(name, jsonl(rows)), session);
const active = async (sessionId, type) =>
  (await scene.events(sessionId, type))
    .filter((event) => !event.restoredAway)
    .map(({ data }) => data.content);

describe("Claude Code", () => {
  const counts = {
    user_messages: 2,
    tool_calls: 4,
    tool_results: 4,
    tool_failures: 2,
    approvals_denied: 2,
    errors: 1,
    input_tokens: 625,
    cache_read_tokens: 500,
    output_tokens: 75,
  };

  test("a transcript brings its subagents, and its people, tokens, denials and files come through", async () => {
    await scene.write("claude/one/subagents/agent-a7.jsonl", jsonl(claudeSubagentLog()));
    const outcomes = await record("claude/one.jsonl", claudeLog());
    expect(outcomes).toMatchObject([
      { sessionId: "claude-1", damaged: 0 },
      { sessionId: "claude-1.agent-a7", damaged: 0 },
    ]);
    expect(await scene.report("claude-1")).toMatchObject({
      ...counts,
      files_modified: ["/work/app/a.ts", "/work/app/b.ts"],
    });
    expect((await scene.events("claude-1", "tool.approval.resolved")).map(({ data }) => data.source)).toEqual(
      [undefined, "rule"],
    );
    expect(
      (await scene.events("claude-1", "custom")).filter(({ data }) => data.record?.detail === 1),
    ).toHaveLength(2);
    expect(await scene.session("claude-1")).toMatchObject({ title: "Rename a module" });
    expect(await scene.session("claude-1.agent-a7")).toMatchObject({
      parentId: "claude-1",
      relation: "subagent",
    });
    expect(await scene.report("claude-1.agent-a7")).toMatchObject({ user_messages: 0, output_tokens: 3 });
  });

  test("with --session, subagents follow their parent there", async () => {
    await scene.write("named/one/subagents/agent-a7.jsonl", jsonl(claudeSubagentLog()));
    await record("named/one.jsonl", claudeLog(), "named");
    expect(await scene.session("named.agent-a7")).toMatchObject({ parentId: "named" });
  });

  test("rows written a second time count once", async () => {
    await record("twice/a.jsonl", [...claudeLog("twice"), ...claudeLog("twice")]);
    expect(await scene.report("twice")).toMatchObject(counts);
  });

  test.each([
    [
      "marked",
      (id) =>
        claudeLog(`${id}-fork`).map((row) => (row.uuid ? { ...row, forkedFrom: { sessionId: id } } : row)),
    ],
    ["unmarked", (id) => claudeLog(`${id}-fork`)],
    ["resumed", (id) => claudeLog(id)],
  ])("history that a fork copied (%s) is not counted twice", async (id, copy) => {
    const original = await scene.write(`${id}/z.jsonl`, jsonl(claudeLog(id)));
    await utimes(original, t0 / 1e4, t0 / 1e4);
    await scene.write(
      `${id}/a.jsonl`,
      jsonl([...copy(id), claudeRows(`${id}-fork`).user("Another way", { uuid: "new" })]),
    );
    expect((await scene.import(dirname(original))).flatMap(({ problems }) => problems ?? [])).toEqual([]);
    expect(await scene.report(id)).toMatchObject(counts);
    expect(await scene.report(`${id}-fork`)).toMatchObject({
      user_messages: 1,
      tool_calls: 0,
      input_tokens: 0,
    });
    expect(await scene.session(`${id}-fork`)).toMatchObject({ parentId: id });
  });

  test("going back to an earlier prompt is a restore", async () => {
    const { user, assistant } = claudeRows("rewound");
    const say = (id) => assistant(id, { type: "text", text: id });
    await record("rewound/a.jsonl", [
      user("one"),
      say("m1"),
      user("two"),
      say("m2"),
      user("three", { parentUuid: "u2" }),
    ]);
    expect(await active("rewound", "user.message")).toEqual(["one", "three"]);
    expect(await active("rewound", "agent.message")).toEqual(["m1"]);
  });
});

describe("DeepSeek Harness", () => {
  const counts = {
    user_messages: 1,
    tool_calls: 2,
    tool_results: 2,
    tool_failures: 1,
    approvals_requested: 2,
    approvals_denied: 1,
    errors: 1,
    files_modified: ["a.txt", "n.txt"],
    input_tokens: 645,
    cache_read_tokens: 600,
    cache_write_tokens: 15,
    output_tokens: 1030,
  };

  test.each([0, 4])(
    "generation %i gives the same report, in which the last usage of each attempt wins",
    async (version) => {
      await record(`dsh-${version}/session.jsonl`, dshLog(version, `g${version}`));
      expect(await scene.report(`g${version}`)).toMatchObject(counts);
    },
  );

  test("only the newest generation is read, and a migration counts nothing twice", async () => {
    await record("migrated/session.jsonl", dshLog(0, "migrated"));
    const newest = await scene.write(
      "migrated/session.v4.jsonl.zstd",
      zstdFrame(jsonl(dshLog(4, "migrated"))),
    );
    expect(await scene.import(dirname(newest))).toMatchObject([{ file: newest, damaged: 0 }]);
    expect(await scene.report("migrated")).toMatchObject(counts);
  });

  test("deltas are kept only when no message repeats them", async () => {
    const rows = numbered([
      ["text-chunks", { turn: 1, step: 1, texts: ["Half a ", "thought"] }],
      ["turn/end", { reason: { kind: "aborted" } }],
    ]);
    await record("aborted/session.jsonl", [dshHeader("aborted", 1), ...rows]);
    expect((await scene.events("aborted", "custom"))[0].data).toEqual({
      name: "unfinished_message",
      text: "Half a thought",
    });
    await record("whole/session.jsonl", dshLog(0, "whole"));
    expect(JSON.stringify(await scene.events("whole")).match(/Writing/g)).toHaveLength(1);
  });

  const say = (id) => ["user/message", { id, content: id, source: { kind: "user" } }];
  const marker = ["session/end-seed", { inherited: true }];
  const seeded = numbered([
    say("grandparent"),
    marker,
    say("parent"),
    marker,
    say("own"),
    ["session/end-seed", {}],
    say("resumed"),
  ]);

  test.each([
    ["seed-length", 0, { seedLength: 4 }, seeded],
    ["seed-markers", 3, { isSeeded: true, createdAt: t0 + 3000 }, seeded],
    ["seed-untimed", 3, { isSeeded: true }, seeded.map(({ type, data }) => ({ type, data }))],
  ])("a fork of a fork counts its own work only (%s)", async (id, version, header, rows) => {
    await record(`${id}/session.jsonl`, [
      dshHeader(id, version, { parentSession: "source", ...header }),
      ...rows,
    ]);
    expect(await active(id, "user.message")).toEqual(["own", "resumed"]);
    expect(await scene.session(id)).toMatchObject({ parentId: "source" });
  });

  test("an export ZIP gives the session and its subagents", async () => {
    const child = [
      dshHeader("child", 4, { parentSession: "zipped", origin: "subagent", delegationDepth: 1 }),
      ...numbered([say("task")]),
    ];
    const zip = zipSync({
      "subagents/child/session.v4.jsonl": Buffer.from(jsonl(child)),
      "media/picture.json": Buffer.from("not a log"),
      "session.v4.jsonl": Buffer.from(jsonl(dshLog(4, "zipped"))),
    });
    expect(await scene.import(await scene.write("export.zip", zip))).toMatchObject([
      { sessionId: "zipped" },
      { sessionId: "child" },
    ]);
    expect(await scene.report("zipped")).toMatchObject(counts);
    expect(await scene.session("child")).toMatchObject({ parentId: "zipped", relation: "subagent" });
    expect(await scene.report("child")).toMatchObject({ user_messages: 0 });
    expect(await scene.import(await scene.write("cut.zip", zip.subarray(0, -30)))).toMatchObject([
      { error: expect.stringContaining("cannot be read") },
    ]);
  });
});

describe("Codex", () => {
  test("messages and tokens count once, an exit code only in the header, and a rollback restores", async () => {
    await record("codex.jsonl", codexLog("codex-1"));
    expect(await scene.report("codex-1")).toMatchObject({
      user_messages: 2,
      tool_calls: 3,
      tool_results: 3,
      tool_failures: 1,
      files_modified: ["src/é.rs"],
      input_tokens: 200,
      cache_read_tokens: 120,
      output_tokens: 14,
    });
    expect(await active("codex-1", "user.message")).toEqual(["Prompt 1"]);
    expect(await active("codex-1", "agent.message")).toEqual(["ok"]);
  });

  const parent = uuid7(0);
  const spawned = { source: { subagent: { thread_spawn: { parent_thread_id: parent } } } };

  test.each([
    ["a fork", 20, { forked_from_id: parent }, codexTurn(1, 107, 20), 1],
    ["a subagent with replayed turns", 21, spawned, codexTurn(1, 107, 21), 0],
    ["a subagent without them", 22, spawned, [], 0],
  ])("%s counts its own turns only", async (_name, second, meta, replayed, user_messages) => {
    const id = uuid7(second);
    const headers = [
      codexRow(second, "session_meta", { id, ...meta }),
      codexRow(second, "session_meta", { id: parent }),
    ];
    await record(`${id}.jsonl`, [...headers, ...replayed, ...codexTurn(second + 0.5, 214)]);
    expect(await scene.report(id)).toMatchObject({ user_messages, input_tokens: 100 });
    expect(await scene.session(id)).toMatchObject({ parentId: parent });
  });

  test("the oldest layout is read", async () => {
    const user = (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] });
    await record("bare.jsonl", [
      { id: "bare", timestamp: new Date(t0).toISOString(), instructions: null },
      { record_type: "state" },
      user("<environment_context>…"),
      user("yes"),
      user("yes"),
      { type: "local_shell_call", call_id: "c1", action: { command: ["false"] } },
      { type: "function_call_output", call_id: "c1", output: '{"output":"","metadata":{"exit_code":1}}' },
    ]);
    expect(await scene.report("bare")).toMatchObject({
      user_messages: 2,
      tool_calls: 1,
      tool_failures: 1,
      duration: 0,
    });
  });
});

describe("ATIF", () => {
  test("copied steps count for nothing, embedded subagents do, and a grown document adds its new steps", async () => {
    const { steps, schema_version, session_id, agent } = atifDocument();
    const [early] = await record("atif.json", [
      { schema_version, session_id, agent, steps: steps.slice(0, 2) },
    ]);
    const [{ sessionId, duplicates, damaged }] = await record("atif.json", [atifDocument()]);
    expect({ sessionId, duplicates, damaged }).toEqual({
      sessionId: early.sessionId,
      duplicates: early.added,
      damaged: 0,
    });
    expect(await scene.report(sessionId)).toMatchObject({
      user_messages: 1,
      tool_calls: 1,
      tool_results: 1,
      input_tokens: 100,
      cache_read_tokens: 20,
      output_tokens: 10,
    });
    expect(await scene.events(sessionId, "user.message")).toMatchObject([{ timestamp: t0 + 250 }]);
  });

  test("documents that share a session_id get a session each", async () => {
    const outcomes = await record("shared.jsonl", [
      atifDocument(),
      { ...atifDocument(), agent: { name: "other" } },
    ]);
    expect(new Set(outcomes.map(({ sessionId }) => sessionId)).size).toBe(2);
  });
});

test.each(Object.entries(growingLogs))(
  "%s imported as it grows is stored and reported as if imported once",
  async (name, file) => {
    let count = 0;
    const importInSteps = async (lengths) => {
      const session = `${name.replace(/\W/g, "")}-${count++}`;
      let last = [];
      for (const length of [...lengths, file.length, file.length]) {
        last = await scene.import(await scene.write(`${session}/log`, file.subarray(0, length)), session);
        expect(JSON.stringify(last)).not.toContain("refused");
      }
      expect(last).toMatchObject([{ added: 0, damaged: 0 }]);
      const events = (await scene.events(session)).filter(({ id, seq }) => seq > 1 || id === "created");
      const report = JSON.stringify(await scene.report(session)).replaceAll(session, "");
      return {
        report,
        events: events.map(({ seq, id, type, timestamp, data }) => ({ seq, id, type, timestamp, data })),
      };
    };
    const once = await importInSteps([]);
    const cuts = fc.array(fc.noBias(fc.nat(file.length)), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(cuts, async (lengths) => {
      expect(await importInSteps(lengths.sort((a, b) => a - b))).toEqual(once);
    });
    await fc.assert(property, { seed: 6, numRuns: 8 });
  },
);
