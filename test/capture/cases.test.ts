import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Cursors, Follower } from "@trajectory/cli/capture";
import { describe, expect, test } from "vitest";
import { cases } from "./cases.ts";
import released from "./fixtures/imported-by-0.1.0.json";
import { claudeRows, codexRow, jsonl } from "./logs.ts";
import { recording } from "./recording.ts";

const [fresh, upgraded, watched] = [recording(), recording(), recording()];

async function importCase(scene, name) {
  const folder = name.replace(/\W+/g, "-");
  for (const [file, rows] of Object.entries(cases[name].files))
    await scene.write(`${folder}/${file}`, jsonl(rows));
  const outcomes = await scene.import(join(scene.folder, folder));
  expect(outcomes.filter(({ damaged, error }) => damaged || error)).toEqual([]);
  return outcomes.filter(({ sessionId }) => sessionId);
}

const storeAsReleased = (scene, sessionId) =>
  scene.client.session(sessionId).appendLines(released[sessionId].map((event) => JSON.stringify(event)));

async function contextOf(scene, sessionId) {
  const { messages } = (await scene.server.api.get(`/v1/sessions/${sessionId}/context`)).body;
  return messages.map(({ role, content }) => `${role}: ${content}`);
}

/** A report without what must differ when events were appended later: their places, and the count of corrections. */
async function substanceOf(scene, sessionId) {
  const comparable = (name, value) => {
    if (/(?:^|_)seq$|^corrections$/.test(name)) return undefined;
    return Array.isArray(value) && value[0]?.id ? value.toSorted((a, b) => a.id.localeCompare(b.id)) : value;
  };
  return JSON.parse(JSON.stringify(await scene.report(sessionId), comparable));
}

describe.each(Object.entries(cases))("%s", (name, { reports, context, onlyTotalsAfterUpgrade }) => {
  const sessionIds = Object.keys(reports);

  test("in a new session", async () => {
    expect((await importCase(fresh, name)).map(({ sessionId }) => sessionId)).toEqual(sessionIds);
    for (const id of sessionIds) expect(await fresh.report(id)).toMatchObject(reports[id]);
    if (context) expect(await contextOf(fresh, sessionIds[0])).toEqual(context);
  });

  test("in a session that 0.1.0 imported, which gains what was missed, once", async () => {
    await importCase(fresh, name);
    for (const id of sessionIds) await storeAsReleased(upgraded, id);
    await importCase(upgraded, name);
    if (onlyTotalsAfterUpgrade)
      expect(await upgraded.report(sessionIds[0])).toMatchObject(reports[sessionIds[0]]);
    for (const id of onlyTotalsAfterUpgrade ? [] : sessionIds)
      expect(await substanceOf(upgraded, id)).toEqual(await substanceOf(fresh, id));
    if (context) expect(await contextOf(upgraded, sessionIds[0])).toEqual(context);
    for (const { added } of await importCase(upgraded, name)) expect(added).toBe(0);
  });
});

test("a file is sent again from its start if its cursor is from 0.1.0, and only then", async () => {
  const [{ files, reports }] = Object.values(cases).filter(({ reports }) => "codex-usage" in reports);
  const path = await watched.write("rollout.jsonl", jsonl(files["a.jsonl"]));
  const folder = join(watched.folder, "cursors");
  const catchUp = (scene) =>
    new Follower({ destination: scene, cursors: new Cursors(folder), onProblem: expect.unreachable }).catchUp(
      path,
    );
  await storeAsReleased(watched, "codex-usage");
  // Following the file into another server leaves a cursor at its end.
  await catchUp(fresh);
  await catchUp(watched);
  expect(await watched.events("codex-usage")).toHaveLength(released["codex-usage"].length);

  const cursorPath = join(folder, (await readdir(folder))[0]);
  const { line, bytes, fingerprint } = JSON.parse(await readFile(cursorPath, "utf8"));
  await writeFile(cursorPath, JSON.stringify({ line, bytes, fingerprint }));
  await catchUp(watched);
  expect(await watched.report("codex-usage")).toMatchObject(reports["codex-usage"]);
});

test("a journal whose last line is still being written is no damage", async () => {
  await fresh.write("unfinished/journal.jsonl", '{"type":"started"}\n{"type":"res');
  expect(await fresh.import(join(fresh.folder, "unfinished"))).toMatchObject([
    { damaged: 0, skipped: "It is JSON, but no log." },
  ]);
});

test("a Codex call that was aborted for any reason is no success", async () => {
  await importCase(
    fresh,
    Object.keys(cases).find((name) => "codex-refusals" in cases[name].reports),
  );
  const results = await fresh.events("codex-refusals", "tool.result");
  expect(results.find(({ id }) => id === "result:stopped").data.status).toBe("unknown");
});

test("a call that was allowed, and that 0.1.0 took for denied, is no conflict", async () => {
  const { call, result } = claudeRows("interrupted");
  const stopped = "The user doesn't want to proceed with this tool use.";
  const log = (fields) => jsonl([first, { ...second, ...fields }]);
  const [first, second] = [call("m1", "c1", "Bash", { command: "make" }), result("c1", stopped, true)];
  // That release did not read `permissionDecision`.
  await watched.import(await watched.write("interrupted.jsonl", log({})));
  const permissionDecision = { decision: "accept", source: "user_temporary" };
  const outcomes = await watched.import(
    await watched.write("interrupted.jsonl", log({ permissionDecision })),
  );
  expect(outcomes).toMatchObject([{ damaged: 0 }]);
  expect(await watched.report("interrupted")).toMatchObject({ tool_calls: 1, approvals_requested: 1 });
});

describe("a Codex call of an MCP tool", () => {
  const importAs = async (id, named) => {
    const rows = [
      codexRow(0, "session_meta", { id }),
      codexRow(1, "response_item", { type: "function_call", call_id: "c", arguments: "{}", ...named }),
      codexRow(2, "response_item", {
        type: "function_call_output",
        call_id: "c",
        output: "user rejected MCP tool call",
      }),
    ];
    return watched.import(await watched.write(`${id}.jsonl`, jsonl(rows)));
  };

  test.each([
    ["plain", "mcp__db", "query", "mcp__db__query"],
    ["delimited", "mcp__db__", "query", "mcp__db__query"],
    ["connector", "mcp__apps__db", "_query", "mcp__apps__db__query"],
    ["whole", "mcp__db", "mcp__db__query", "mcp__db__query"],
    ["built-in", "agents", "spawn_agent", "spawn_agent"],
  ])("is named as the hook names it: %s", async (id, namespace, name, tool) => {
    await importAs(id, { namespace, name });
    expect(await watched.events(id, "tool.call")).toMatchObject([{ data: { tool } }]);
  });

  test("is no conflict where it is stored without its server, unless it is another tool", async () => {
    await importAs("serverless", { name: "query" });
    const stored = await watched.events("serverless");
    expect(await importAs("serverless", { namespace: "mcp__db", name: "query" })).toMatchObject([
      { damaged: 0 },
    ]);
    expect(await watched.events("serverless")).toEqual(stored);
    expect(await importAs("serverless", { namespace: "mcp__db", name: "drop" })).toMatchObject([
      { damaged: 2 },
    ]);
  });
});

test("a result whose text has changed in the log is still a conflict", async () => {
  const [{ files }] = Object.values(cases).filter(({ reports }) => "codex-refusals" in reports);
  await storeAsReleased(watched, "codex-refusals");
  const path = await watched.write("changed.jsonl", jsonl(files["a.jsonl"]).replace("not today", "never"));
  expect(await watched.import(path)).toMatchObject([
    { damaged: 1, problems: [{ line: 3, message: expect.stringContaining("result:hook") }] },
  ]);
});
