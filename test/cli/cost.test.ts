import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { atifDocument, claudeLog, claudeRows, codexLog, dshLog, jsonl } from "../capture/logs.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, startTestServer, type TestServer, temporaryFolder } from "../support/server.ts";

const price = { input: 2, cache_read: 0.5, cache_write: 2.5, cache_write_1h: 4, output: 10 };
let server: TestServer;
const run = (...args) => runCommand([...args, "--url", server.url]);
const said = (id, model, input_tokens) => ({
  id,
  type: "agent.message",
  data: { content: id, model, usage: { input_tokens } },
});

beforeAll(async () => {
  const prices = Object.fromEntries(["a", "c", "d", "h"].map((letter) => [`model-${letter}`, price]));
  server = await startTestServer({ config: { prices } });
  await server.api.append("main", [said("a", "model-a", 50_000), said("b", "model-a", 100_000)]);
  await server.api.post("/v1/sessions/main/fork", { afterEvent: "a", id: "fork" });
  await server.api.append("fork", [said("c", "model-a", 200_000), said("d", "house", 7)]);
  const created = { type: "session.created", data: { parentSessionId: "main" } };
  await server.api.append("child", [created, said("a", "model-a", 500_000)]);
  for (const id of ["main", "fork", "child"]) await server.runtime.projector.project(id);
});
afterAll(() => server.close());

it("shows cost as an estimate, and names the model that has no price", async () => {
  const line = "house: { input: USD, cache_read: USD, cache_write: USD, output: USD }";
  const [report, stats, list, diff, shown] = await Promise.all([
    run("session", "report", "fork"),
    run("stats"),
    run("session", "list"),
    run("session", "diff", "main", "fork"),
    run("session", "show", "main", "--subagents"),
  ]);
  expect(report.stdout).toMatch(/Estimated cost +\$0\.40\+/);
  expect(stats.stdout).toMatch(/Total .* \$1\.70\+/);
  expect(stats.stdout).toMatch(/house +7 +0 +unpriced/);
  expect(list.stdout).toMatch(/main .* \$0\.30$/m);
  expect(diff.stdout).toMatch(/Estimated cost +\$0\.20 +\$0\.40\+/);
  expect(shown.stdout).toMatch(/With subagents +\$1\.30 \(1 subagent\)/);
  for (const { stdout } of [report, stats]) expect(stdout).toContain(line);
  for (const { stdout } of [report, stats, list, diff, shown])
    expect(stdout).toMatch(/estimate at list prices of 20\d\d-/);
});

it("gates on cost, and cannot judge unpriced tokens", async () => {
  const [equal, over, open, strict, negative] = await Promise.all([
    run("gate", "main", "--max-cost", "0.30", "--strict"),
    run("gate", "main", "--max-cost", "0.29"),
    run("gate", "fork", "--max-cost", "1", "--json"),
    run("gate", "fork", "--max-cost", "1", "--strict"),
    run("gate", "main", "--max-cost", "-1"),
  ]);
  expect([equal, over, open, strict, negative].map(({ code }) => code)).toEqual([0, 1, 0, 1, 2]);
  expect(JSON.parse(open.stdout).sessions[0].notJudged).toMatchObject([
    { kind: "unpriced_tokens", count: 7 },
  ]);
  expect(strict.stdout).toMatch(/--max-cost +not judged[\s\S]*Could not judge 1 of 1 check/);
});

it("prices a log of each agent as a sum made by hand does", async () => {
  const hourly = claudeRows("hourly");
  const rows = [
    hourly.user("hi"),
    ...[1, 9].map((out) => hourly.assistant("m", { type: "text", text: `${out}` }, out)),
  ];
  for (const { message } of rows.slice(1)) message.usage.cache_creation = { ephemeral_1h_input_tokens: 15 };
  // In millionths of a dollar: fresh input, cache reads, cache writes and output.
  const logs = {
    "claude.jsonl": [jsonl(claudeLog()), 25 * 2 + 500 * 0.5 + 100 * 2.5 + 75 * 10],
    "hourly.jsonl": [jsonl(rows), 5 * 2 + 100 * 0.5 + (5 * 2.5 + 15 * 4) + 9 * 10],
    "codex.jsonl": [jsonl(codexLog()), 80 * 2 + 120 * 0.5 + 14 * 10],
    // The attempt that failed came before any row named a model, so its 216 tokens are unpriced.
    "dsh.jsonl": [jsonl(dshLog(4)), 20 * 2 + 400 * 0.5 + 10 * 2.5 + 1029 * 10, 216],
    "atif.json": [JSON.stringify(atifDocument()), 80 * 2 + 20 * 0.5 + 10 * 10],
  };
  const folder = await temporaryFolder();
  try {
    for (const [name, [text, millionths, unpriced = 0]] of Object.entries(logs)) {
      // Each log has a folder of its own, since logs side by side with the same row ids are taken for forks.
      await mkdir(join(folder, name));
      await writeFile(join(folder, name, name), text);
      await run("import", join(folder, name, name), "--session", name);
      const { body } = await server.api.get(`/v1/sessions/${name}/report`);
      expect(body.cost_usd * 1e6, name).toBeCloseTo(millionths, 3);
      expect(body.unpriced_tokens, name).toBe(unpriced);
    }
  } finally {
    await removeFolder(folder);
  }
});
