import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { DSHClient } from "../../packages/sdk/src/index.ts";
import { scriptedServer } from "../../test/sdk/scripted-server.ts";
import { startTestServer } from "../../test/support/server.ts";
import { runTool } from "../agent/tools.ts";

const soon = { timeout: 60_000 };

let server = {};
let folder = "";
beforeAll(async () => {
  server = await startTestServer({ auth: true });
  folder = join(server.data, "playground");
  mkdirSync(folder);
});
afterAll(() => server.close());

/** Writes the file that "write NAME" names, repeats a tool's result, and fails on anything else. */
function model({ body }) {
  const { role, content } = JSON.parse(body).messages.at(-1);
  const [verb, path] = content.split(" ");
  const write = { name: "file_edit", arguments: JSON.stringify({ action: "write", path, content: "hello" }) };
  if (role === "user" && verb !== "write") return { status: 500, body: "out of order" };
  const message =
    role === "tool"
      ? { content: `Result: ${content}` }
      : { content: "On it.", tool_calls: [{ function: write }] };
  return { body: { choices: [{ message }], usage: { prompt_tokens: 10, completion_tokens: 2 } } };
}

async function startAgent(modelUrl, firstMessage) {
  const { key } = await server.as("bot", "agent");
  const env = {
    TRAJECTORY_URL: server.url,
    TRAJECTORY_KEY: key,
    MODEL_URL: modelUrl,
    MODEL_NAME: "scripted",
  };
  const main = join(import.meta.dirname, "../agent/main.ts");
  const child = spawn(process.execPath, ["--import", "tsx", main, "--folder", folder, firstMessage], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (text) => {
    output += text;
  });
  await expect.poll(() => output, soon).toMatch(/Following \S+\n/);
  return /Following (\S+)/.exec(output)[1];
}

async function decideNext(session, decision) {
  const pending = async () => (await session.getState()).pendingApprovals;
  await expect.poll(pending, soon).toHaveLength(1);
  await session.decide((await pending())[0].id, decision, "Because");
}

test("the agent asks before it writes, and answers in a fork from the fork's context", async () => {
  const { url, requests } = await scriptedServer(model);
  const person = new DSHClient({ baseUrl: server.url, apiKey: (await server.as("ana", "member")).key });
  const session = await person.getSession(await startAgent(url, "write a.txt"));
  const lastOf = async (eventType) => (await session.getTrajectory({ eventType })).at(-1);

  await expect.poll(() => lastOf("tool.approval.requested"), soon).toBeDefined();
  expect(existsSync(join(folder, "a.txt"))).toBe(false);
  await decideNext(session, "allowed");
  await expect
    .poll(() => lastOf("agent.message"), soon)
    .toMatchObject({ data: { content: "Result: Written." } });
  expect(readFileSync(join(folder, "a.txt"), "utf8")).toBe("hello");
  const firstAnswer = await lastOf("agent.message");

  await session.send("something that only the parent hears");
  await expect
    .poll(async () => (await lastOf("error.occurred"))?.data.message, soon)
    .toContain("out of order");

  const forked = await session.fork({ afterEvent: firstAnswer.id });
  const answer = forked.send("write b.txt", { wait: 60 });
  await decideNext(forked, "denied");
  expect((await answer).data.content).toContain("Denied by key:ana. Because");
  expect(existsSync(join(folder, "b.txt"))).toBe(false);

  const { messages } = JSON.parse(requests.at(-1).body);
  const asked = messages.filter(({ role }) => role === "user").map(({ content }) => content);
  expect(asked).toEqual(["write a.txt", "write b.txt"]);
  expect(await session.getReport()).toMatchObject({
    files_modified: ["a.txt"],
    input_tokens: 20,
    decisions: { verified: 1 },
  });
});

test("its tools stay inside their folder", async () => {
  symlinkSync(server.data, join(folder, "link"));
  for (const path of ["../out.txt", "link/out.txt", join(server.data, "out.txt")]) {
    await expect(runTool(folder, "file_edit", { action: "write", path, content: "" })).rejects.toThrow(
      "outside",
    );
  }
});
