import { exec } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { message } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { movableClock, startTestServer } from "../support/server.ts";

const clock = movableClock();
let [server, agent, member] = [{}, {}, {}];

beforeAll(async () => {
  server = await startTestServer({ auth: true, clock });
  agent = await server.as("bot", "agent");
  member = await server.as("ana", "member");
});
afterAll(() => server.close());

const send = (...args) =>
  runCommand(["session", "send", ...args], {
    env: { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: member.key },
  });
const listen = (id, holder, more = {}) =>
  agent.send("PUT", `/v1/sessions/${id}/listener`, { holder, agent: "harness", ...more });
const listenerOf = async (id) => (await member.get(`/v1/sessions/${id}/listener`)).body.listener;

test("a session has one listener, until it leaves or its lease ends", async () => {
  await agent.append("lease", message("m"));
  expect(await listenerOf("lease")).toBeNull();
  const { since } = (await listen("lease", "one")).body.listener;
  expect((await listen("lease", "two")).body.code).toBe("listener_exists");
  clock.advance(50_000);
  await listen("lease", "one");
  clock.advance(50_000);
  await agent.send("DELETE", "/v1/sessions/lease/listener?holder=two");
  expect(await listenerOf("lease")).toMatchObject({ agent: "harness", since });
  clock.advance(11_000);
  expect(await listenerOf("lease")).toBeNull();
  expect((await listen("lease", "two")).body.listener.since).toBeGreaterThan(since);
  await agent.send("DELETE", "/v1/sessions/lease/listener?holder=two");
  expect(await listenerOf("lease")).toBeNull();
});

test("a fork has its parent's listener, only if that takes up forks", async () => {
  await agent.append("parent", message("m"));
  await member.post("/v1/sessions/parent/fork", { afterEvent: "m", id: "child" });
  await listen("parent", "one");
  expect(await listenerOf("child")).toBeNull();
  await listen("parent", "one", { forks: true });
  expect(await listenerOf("child")).toMatchObject({ agent: "harness" });
});

test("send records the sender, and with --wait prints the answer", async () => {
  await agent.append("chat", message("m"));
  await listen("chat", "one");
  const sending = send("chat", "Try again", "--wait");
  const sent = () => agent.events("chat", "q=again");
  await expect.poll(sent).toHaveLength(1);
  await agent.append("chat", { type: "agent.message", data: { content: "Done." } });
  expect(await sending).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });
  expect((await sent())[0]).toMatchObject({
    actor: expect.stringContaining("ana"),
    data: { content: "Try again" },
  });
});

test("send says that nobody listens, and offers a command that runs as printed", async () => {
  await agent.append("idle", { type: "session.created", data: { config: { agent: "codex" } } });
  const { code, stderr } = await send("idle", "Hello", "--wait", "0s");
  expect(code).toBe(1);
  expect(stderr).toMatch(/^No agent is known to be listening to idle\..*No agent answered/s);
  const [offered] = /(?<=\n {2}).* session resume idle --agent codex .*/.exec(stderr);
  expect((await promisify(exec)(`${offered} --help`, { env: { PATH: "" } })).stdout).toContain("Usage:");
});

test("send creates no session, and sends no empty message", async () => {
  expect(await send("absent", "Hello")).toMatchObject({ code: 1 });
  expect((await server.api.get("/v1/sessions/absent")).status).toBe(404);
  expect(await send("chat", " ")).toMatchObject({ code: 2 });
});
