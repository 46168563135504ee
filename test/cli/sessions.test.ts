import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { conversation } from "../sdk/conversation.ts";
import { scriptedServer } from "../sdk/scripted-server.ts";
import { runCommand, spawnCommand } from "../support/command.ts";
import { startTestServer } from "../support/server.ts";

const soon = { timeout: 30_000 };
const hostile = "\x1b]0;owned\x07\x1b[2J\u009b31m\u202eevil\r";
const unsafe = /[^\P{Cc}\n]|\u202e/u;

let server = {};
let client = {};
let env = {};
const run = (line, ...more) => runCommand([...line.split(" "), ...more], { env });
const json = async (line, ...more) => JSON.parse((await run(line, ...more, "--json")).stdout);
const idsOf = (items) => items.map(({ id }) => id);

beforeAll(async () => {
  server = await startTestServer({ auth: true });
  env = { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: server.adminKey };
  client = new DSHClient({ baseUrl: server.url, apiKey: server.adminKey });
  await client
    .session("long")
    .append(Array(1000).fill({ type: "custom", data: { text: "word ".repeat(99) } }));
  await client.session("chat").append(conversation);
});
afterAll(() => server.close());

describe("reading", () => {
  test("list sorts, filters and says when it left sessions out", async () => {
    await expect
      .poll(async () => idsOf(await json("session list --sort SIZE")), soon)
      .toEqual(["long", "chat"]);
    expect((await run("session list --search 整理")).stdout).toMatch(
      /^ID .*\nchat .* 9 .*整理一下 notes 目录 +unknown\n$/,
    );
    expect((await run("session list --limit 1")).stderr).toContain("Only the first 1");
    expect(await run("session list --project none")).toEqual({
      code: 0,
      stdout: "",
      stderr: "No sessions.\n",
    });
  });

  test("show prints the session and a line for each event, or all of it as JSON", async () => {
    const { stdout } = await run("session show chat");
    expect(stdout).toMatch(/Events +9 /);
    expect(stdout).toMatch(
      /3 {2}2026-03-01 10:00:01Z {2}tool.call +evt_002 {2}search \{"pattern":"notes\/\*"\}/,
    );
    expect(stdout).toContain("evt_005  [claimed]  allowed");
    expect((await json("session show long")).events).toHaveLength(1001);
    const calls = await json("session show chat --type tool.call");
    expect(calls).toMatchObject({ id: "chat", events: [conversation[1], conversation[5]] });
  });

  test("tail starts with the last events and goes on with new ones", async () => {
    const session = client.session("tailed");
    await session.append(conversation);
    const { child, output, finished } = spawnCommand(["session", "tail", "tailed", "-n", "2", "--json"], {
      env,
    });
    onTestFinished(async () => {
      child.kill();
      await finished;
    });
    const seen = () =>
      idsOf(
        output.stdout
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line)),
      );
    await expect.poll(seen, soon).toEqual(["evt_007", "evt_008"]);
    await session.append({ id: "new", type: "custom" });
    await expect.poll(seen, soon).toEqual(["evt_007", "evt_008", "new"]);
    expect((await run("session tail tailed --after 9 --no-follow")).stdout).toMatch(/^ +10 .* new .*\n$/);
  });

  test("export writes the server's own bytes to a file or a pipe, and no file on failure", async () => {
    const output = join(server.data, "out", "chat.md");
    expect((await run("session export chat --output", output)).stdout).toContain("Exported chat to");
    expect(readFileSync(output, "utf8")).toMatch(/^# Session: chat\n/);
    expect((await run("session export chat --output", output)).stderr).toContain("Replaced the file");
    const exact = await fetch(`${server.url}/v1/sessions/long/export?format=jsonl`, {
      headers: { authorization: `Bearer ${server.adminKey}` },
    });
    expect((await run("session export long --format jsonl")).stdout === (await exact.text())).toBe(true);
    expect((await run("session export nobody --format csv --output", `${output}.csv`)).code).toBe(1);
    expect(existsSync(`${output}.csv`)).toBe(false);
  });

  test("no command prints a recorded escape, and JSON still reads back the same", async () => {
    await client.session("hostile").append([
      { type: "session.created", data: { title: hostile, config: { [hostile]: 1 } } },
      { type: "user.message", data: { content: hostile } },
      { type: "tool.call", data: { tool: hostile, params: hostile } },
      {
        type: "tool.approval.requested",
        data: { tool: hostile, params: { path: hostile }, riskLevel: hostile },
      },
    ]);
    await expect.poll(async () => (await run("approval list")).stdout, soon).toContain("hostile");
    const reads = ["show", "show --full", "show --json", "tail --no-follow", "state", "context"];
    for (const line of [...reads.map((read) => `session ${read} hostile`), "session list", "approval list"]) {
      const { stdout } = await run(line);
      expect(stdout, line).toContain("\\u001b");
      expect(stdout, line).not.toMatch(unsafe);
    }
    expect((await json("session show hostile")).events[1].data.content).toBe(hostile);
    expect((await run("session list --sort", hostile)).stderr).not.toMatch(unsafe);
  });
});

describe("time travel and approvals", () => {
  test("fork, restore, state and context", async () => {
    const fork = await json("session fork chat --after-event evt_006");
    expect(fork).toMatchObject({ parentId: "chat", eventCount: 8 });
    expect((await run(`session state ${fork.id}`)).stdout).toMatch(
      /Calls with no result:\n.*\nevt_006 .*file_edit/,
    );
    expect((await run(`session restore ${fork.id} --to-event evt_001`)).code).toBe(0);
    expect((await run(`session show ${fork.id}`)).stdout).toContain("evt_002  [inherited]  [restored away]");
    expect((await run(`session context ${fork.id}`)).stdout).toBe("user:\n  整理一下 notes 目录\n");
    expect((await json("session context chat --format anthropic --at evt_002")).closedCalls).toEqual([
      "evt_002",
    ]);
  });

  test("a request is allowed or denied once, and needs its session only when that is unclear", async () => {
    const agent = new DSHClient({ baseUrl: server.url, apiKey: (await server.as("bot", "agent")).key });
    const request = { id: "ask", type: "tool.approval.requested", data: { tool: "shell" } };
    for (const id of ["one", "two"]) await agent.session(id).append(request);
    const pending = async () => idsOf(await json("approval list")).filter((id) => id === "ask");
    await expect.poll(pending, soon).toHaveLength(2);

    expect(await run("approval allow ask")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Name the session"),
    });
    expect((await run("approval deny one ask --reason", "Too risky")).stdout).toBe("Denied ask in one.\n");
    expect((await run("approval allow one ask")).code).toBe(1);
    await expect.poll(pending, soon).toHaveLength(1);
    expect((await run("approval allow ask")).stdout).toBe("Allowed ask in two.\n");
    expect(await agent.session("one").waitForDecision("ask")).toMatchObject({
      allowed: false,
      reason: "Too risky",
    });
    expect((await agent.session("two").waitForDecision("ask")).allowed).toBe(true);
  });
});

test("a key is printed once, listed without its secret, and revoked", async () => {
  const { stdout } = await run(
    "key create --name ci --role agent --project a --project b --expires 2099-01-31",
  );
  const ci = new DSHClient({ baseUrl: server.url, apiKey: stdout });
  expect(await ci.me()).toEqual({ actor: "key:ci", role: "agent", projects: ["a", "b"] });
  const listed = (await run("key list")).stdout;
  expect(listed).toMatch(/ci +agent +a,b .* 2099-01-31 00:00:00Z +active/);
  expect(listed).not.toContain(stdout.trim());

  const second = await json("key create --name ci --role agent --expires 1h");
  expect((second.expiresAt - second.createdAt) / 3_600_000).toBeCloseTo(1, 1);
  expect((await run("key revoke ci")).code).toBe(2);
  expect((await json("key revoke", second.id)).revokedAt).toBeGreaterThan(0);
  expect((await run("key revoke ci")).code).toBe(0);
  await expect(ci.me()).rejects.toMatchObject({ status: 401 });
});

describe("the frame", () => {
  test("--url and --json work before the command too, and --url wins over the environment", async () => {
    const elsewhere = await scriptedServer(() => ({ body: { sessions: [], nextCursor: null } }));
    expect((await run(`--json --url ${elsewhere.url} session list`)).stdout).toBe("[]\n");
    expect(elsewhere.requests).toHaveLength(1);
  });

  test.each([
    ["session fly", "unknown command"],
    ["session fork chat", "--after-event"],
    ["session export chat --format pdf", "Choose one of"],
    ["session show chat --type tool", "The types are"],
    ["session list --url localhost:3080", "Write it like"],
    ["key create --name x --role agent --expires 31/01/2030", "2030-01-31"],
  ])("%s is wrong usage", async (line, advice) => {
    expect(await run(line)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(advice) });
  });

  test("a failure is one line and exit 1", async () => {
    const gone = await scriptedServer(() => undefined);
    await gone.close();
    const failures = [
      [await run("session show nobody"), "nobody"],
      [await run(`session list --url ${gone.url}`), "trajectory serve"],
      [await runCommand(["session", "list", "--url", server.url]), "TRAJECTORY_KEY"],
    ];
    for (const [{ code, stderr }, advice] of failures) {
      expect(code).toBe(1);
      expect(stderr).toMatch(/^error: .*\n$/);
      expect(stderr).toContain(advice);
    }
  });

  test("a reader that leaves early is no failure", async () => {
    const { child, finished } = spawnCommand(["session", "show", "long", "--full"], { env });
    child.stdout.once("data", () => child.stdout.destroy());
    expect(await finished).toMatchObject({ code: 0, stderr: "" });
  });

  test("a reader that leaves ends a tail, but not an import", async () => {
    const unread = (...args) => {
      const { child, finished } = spawnCommand(args, { env });
      child.stdout.destroy();
      return finished;
    };
    expect(await unread("session", "tail", "long")).toMatchObject({ code: 0, stderr: "" });

    const ids = Array.from({ length: 12 }, (_, n) => `unread-${n}`);
    const files = ids.map((sessionId) => {
      const file = join(server.data, `${sessionId}.jsonl`);
      writeFileSync(file, JSON.stringify({ sessionId, id: "m", type: "user.message", data: {} }));
      return file;
    });
    expect(await unread("import", ...files)).toMatchObject({ code: 0, stderr: "" });
    for (const id of ids) expect(idsOf(await server.api.events(id))).toContain("m");
  });
});
