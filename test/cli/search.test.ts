import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { runCommand, spawnCommand } from "../support/command.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
const search = (...args: string[]) => runCommand(["search", "--url", server.url, ...args]);

beforeAll(async () => {
  server = await startTestServer();
  const { api, runtime } = server;
  await api.post("/v1/sessions/sound/events?project=web", [
    ...messages("hit", 3),
    {
      id: "c",
      type: "tool.call",
      timestamp: 1.7e12,
      data: { tool: "Bash", params: { command: "echo \u001b[2J" } },
    },
    { type: "tool.result", data: { toolCallId: "c", status: "error" } },
  ]);
  for (const id of ["a", "b", "hit4"]) await api.append("damaged", message(id));
  await runtime.projector.project("damaged");
  await runtime.backends.commitEraser.delete("damaged", 3);
});
afterAll(() => server.close());

it("prints a line for each hit, and then what was searched", async () => {
  expect(await search("--command", "echo", "--project", "web", "--period", "2023")).toEqual({
    code: 0,
    stdout: "sound  c  2023-11-14 22:13:20Z  local  tool.call (Bash, error)  echo \\u001b[2J\n",
    stderr: "1 hit. Searched 6 events in 1 session.\n",
  });
  const { stdout, stderr, code } = await search("HIT", "--project", "web", "--limit", "2", "--json");
  expect(JSON.parse(stdout)).toMatchObject({
    hits: [{ eventId: "hit1" }, { eventId: "hit2" }],
    complete: false,
  });
  expect([code, stderr]).toEqual([0, expect.stringContaining("Only the first 2")]);
});

it("fails after its hits, naming the session that could not be read", async () => {
  const { stdout, stderr, code } = await search("hit");
  expect([code, stdout.trim().split("\n").length]).toEqual([1, 4]);
  expect(stderr).toMatch(/^Could not read damaged: .*events 3 to 3.*\nerror: The search is incomplete/);
});

it.each([
  [["hit", "--path", ""], "The path to search for is empty"],
  [["--regex", "(a"], "missing closing )"],
])("takes %j for wrong usage", async (args, cause) => {
  expect(await search(...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
});

it("says that it is incomplete when it is stopped", async () => {
  const { accessLog } = server.runtime;
  const { child, finished } = spawnCommand(["search", "hit", "--url", server.url]);
  // The server holds its answer until the command has been interrupted.
  accessLog.searched = async () => {
    child.kill("SIGINT");
    await finished;
  };
  expect(await finished).toMatchObject({
    code: 130,
    stderr: expect.stringContaining("incomplete: it was stopped"),
  });
  delete accessLog.searched;
});

it("the SDK goes through every page, reports progress, and throws after the hits of an incomplete search", async () => {
  const [ids, sessions] = [[], []];
  const onProgress = (progress) => sessions.push(progress.sessions);
  const searching = async () => {
    for await (const hit of new DSHClient({ baseUrl: server.url }).search({
      q: "hit",
      pageSize: 2,
      onProgress,
    }))
      ids.push(hit.eventId);
  };
  await expect(searching()).rejects.toMatchObject({
    code: "search_incomplete",
    extra: { unreadable: [{ sessionId: "damaged" }] },
  });
  expect(ids).toEqual(["hit4", "hit1", "hit2", "hit3"]);
  expect([sessions[0], sessions.at(-1)]).toEqual([1, 2]);
});
