/** Who may resume a session, what a failure leaves behind, and whether the agent stays guarded. */
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DSHClient } from "@trajectory/sdk";
import { expect, test } from "vitest";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { agents, resuming, twoTurns } from "./resuming.ts";

const { scene, session, resume } = resuming();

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
  const id = await session(twoTurns);
  const proxy = await scriptedServer((request) =>
    request.method === "POST"
      ? { status: 409, body: { detail: "Refused" } }
      : forward(scene.server.url, request),
  );
  const client = new DSHClient({ baseUrl: proxy.url, apiKey: scene.server.adminKey });
  const before = await readdir(scene.home, { recursive: true });
  for (const agent of agents)
    await expect(resume(id, agent, { afterEvent: "one" }, client)).rejects.toThrow("Refused");
  expect(await readdir(scene.home, { recursive: true })).toEqual(before);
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
  await writeFile(join(scene.home, "dsh/cordis.patch.yml"), plugin);
  expect((await resume(id, "dsh", options)).launch.args).not.toContain(patch);
  await writeFile(patch, "[");
  await expect(resume(id, "dsh", options)).rejects.toThrow("might run without its guard");
});
