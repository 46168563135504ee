import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir, readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { scriptedServer } from "../../test/sdk/scripted-server.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../../test/support/server.ts";
import { runTool } from "../agent/tools.ts";

const eventually = (look) => expect.poll(look, { timeout: 60_000, interval: 100 });

let [server, person, agentKey] = [];
beforeAll(async () => {
  server = await startTestServer({ auth: true });
  person = new DSHClient({ baseUrl: server.url, apiKey: (await server.as("ana", "member")).key });
  agentKey = (await server.api.post("/v1/keys", { name: "example", role: "agent" })).body.key;
});
afterAll(() => server.close());

async function folder() {
  const path = await temporaryFolder();
  onTestFinished(() => removeFolder(path));
  return path;
}

/** It writes the file that a message names, tells how that went, and otherwise repeats what users said. */
function replyTo(messages) {
  const last = messages.at(-1);
  if (last.role === "tool") return { content: `The tool said: ${last.content}` };
  const path = /^Write (\S+)$/.exec(last.content)?.[1];
  const said = messages.filter(({ role }) => role === "user").map(({ content }) => content);
  if (!path) return { content: said.join(" | ") };
  const params = JSON.stringify({ action: "write", path, content: "snow" });
  return { tool_calls: [{ id: "c", type: "function", function: { name: "file_edit", arguments: params } }] };
}

/** Starts the example as its README does. */
async function startAgent(firstMessage) {
  const usage = { prompt_tokens: 10, prompt_cache_hit_tokens: 4, completion_tokens: 2 };
  const model = await scriptedServer(({ body }) => {
    const { messages } = JSON.parse(body);
    if (messages.at(-1).content === "Fail") return { status: 500, body: "overloaded" };
    return { body: { choices: [{ message: replyTo(messages) }], usage } };
  });
  const workspace = await folder();
  const args = ["--import", "tsx", "examples/agent/main.ts", "--folder", workspace, firstMessage];
  const child = spawn(process.execPath, args, {
    cwd: join(import.meta.dirname, "../.."),
    env: {
      MODEL_URL: model.url,
      MODEL_NAME: "scripted",
      TRAJECTORY_URL: server.url,
      TRAJECTORY_KEY: agentKey,
    },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
  });
  const [opening] = await once(child.stdout, "data");
  return { workspace, session: person.session(/^Following (\S+)/.exec(opening)[1]) };
}

const answers = async (session) =>
  (await session.getTrajectory({ eventType: "agent.message" })).map(({ data }) => data.content);

async function pendingRequest(session) {
  await eventually(async () => (await session.getState()).pendingApprovals).toHaveLength(1);
  return (await session.getState()).pendingApprovals[0].id;
}

test("the example agent writes a file only once a person allows it, and records all of it", async () => {
  const { workspace, session } = await startAgent("Write allowed.txt");
  const first = await pendingRequest(session);
  expect(await readdir(workspace)).toEqual([]);
  await session.decide(first, "allowed");
  await eventually(() => answers(session)).toEqual(["The tool said: Written."]);
  expect(await readFile(join(workspace, "allowed.txt"), "utf8")).toBe("snow");

  await session.send("Write denied.txt");
  await session.decide(await pendingRequest(session), "denied", "Not that one.");
  await eventually(async () => (await answers(session))[1]).toContain("Denied by key:ana. Not that one.");
  expect(await readdir(workspace)).toEqual(["allowed.txt"]);
  expect(await session.getReport()).toMatchObject({
    tool_calls: 2,
    approvals_requested: 2,
    approvals_denied: 1,
    decisions: { verified: 2 },
    files_modified: ["allowed.txt"],
    input_tokens: 40,
    cache_read_tokens: 16,
    output_tokens: 8,
  });
});

test("it answers in a fork from the fork's context, and outlives a failing model", async () => {
  const { workspace, session } = await startAgent("one");
  await eventually(() => answers(session)).toEqual(["one"]);
  const [answer] = await session.getTrajectory({ eventType: "agent.message" });
  expect((await session.send("two", { wait: 60 })).data.content).toBe("one | two");

  const forked = await session.fork({ afterEvent: answer.id });
  expect((await forked.send("other", { wait: 60 })).data.content).toBe("one | other");

  await session.send("Fail");
  await eventually(() => session.getTrajectory({ eventType: "error.occurred" })).toMatchObject([
    { data: { message: expect.stringContaining("overloaded") } },
  ]);
  expect((await session.send("three", { wait: 60 })).data.content).toMatch(/^one \| two \| Fail\W+three$/);
  expect(await answers(forked)).toEqual(["one", "one | other"]);
  expect(await forked.getTrajectory({ eventType: "user.message" })).toHaveLength(2);

  const refusal = forked.send("Write fork.txt", { wait: 60 });
  await forked.decide(await pendingRequest(forked), "denied", "Not here.");
  expect((await refusal).data.content).toContain("Not here.");
  expect(await readdir(workspace)).toEqual([]);
  expect(await session.getReport()).toMatchObject({ approvals_requested: 0 });
});

test("its tools stay inside their folder", async () => {
  const [workspace, outside] = [await folder(), await folder()];
  await symlink(outside, join(workspace, "link"));
  for (const path of [join(outside, "a.txt"), "../a.txt", "link/new/a.txt"]) {
    const writing = runTool(workspace, "file_edit", { action: "write", path, content: "x" });
    await expect(writing).rejects.toThrow("outside the working folder");
  }
  expect(await readdir(outside)).toEqual([]);
});
