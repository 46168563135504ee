import { afterAll, beforeAll, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

const run = (line: string, input?: string) =>
  runCommand([...line.split(" "), "--url", server.url], { input });
const left = async () => (await server.api.all("/v1/sessions", "sessions")).map(({ id }) => id).sort();

it("archives, holds, says what a clean would destroy, and destroys it only when told to", async () => {
  for (const id of ["doomed", "held"]) await server.api.append(id, message("a"));
  expect((await run("session archive --older-than 1h")).stdout).toBe("Archived 0 sessions.\n");
  expect((await run("session archive --older-than 2024-Q4")).stdout).toBe("Archived 0 sessions.\n");
  expect(JSON.parse((await run("session archive --older-than 0s --json")).stdout)).toMatchObject({
    archived: 2,
  });
  await server.api.post("/v1/sessions/doomed/fork", { afterEvent: "a", id: "copy" });
  await run("session hold held --reason litigation");

  expect((await run("session clean --yes")).code).toBe(2);
  const { stdout } = await run("session clean --archived-only --dry-run");
  expect(stdout).toMatch(
    /destroys 1 archived session[\s\S]*doomed will remain in its forks: copy[\s\S]*Keeping held: it is under a legal hold/,
  );
  expect((await run("session clean --archived-only")).code).toBe(1);
  expect(await left()).toEqual(["copy", "doomed", "held"]);

  expect((await run("session clean --archived-only", "y\n")).stdout).toContain("Destroyed 1 session.");
  await run("session hold held --reason inquiry");
  expect(await run("session release held")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--hold"),
  });
  const [, inquiry] = /^(hold_\S+) .* local +inquiry$/m.exec((await run("session holds held")).stdout);
  expect((await run(`session release held --hold ${inquiry}`)).stdout).toMatch(
    /has 1 hold\.\n.*\n.*litigation\n$/,
  );
  expect((await run("session release held")).stdout).toBe("Session held has no hold.\n");
  expect(JSON.parse((await run("session clean --archived-only --yes --json")).stdout).purged).toEqual([
    "held",
  ]);
  expect(await left()).toEqual(["copy"]);
});

it("archives and destroys one session, with its reason in the trail, and touches no other", async () => {
  for (const id of ["one", "other"]) await server.api.append(id, message("a"));
  const refusal = (code: number, cause: string) => ({ code, stderr: expect.stringContaining(cause) });
  const clean = "session clean one --reason GDPR-17 --yes";
  expect(await run(clean)).toMatchObject(refusal(1, "session archive one"));
  expect(await run("session archive one --older-than 1d")).toMatchObject(refusal(2, "either"));
  expect((await run("session archive one")).stdout).toBe("Archived 1 session.\n");
  expect((await run("session archive one")).stdout).toBe("one is already archived.\n");
  expect((await server.api.get("/v1/sessions/other")).body.status).toBe("active");
  await server.api.finish(await server.api.post("/v1/sessions/other/archive"));

  expect(await run("session clean one --yes")).toMatchObject(refusal(2, "--reason"));
  await server.api.send("PUT", "/v1/sessions/one/hold");
  expect(await run(clean)).toMatchObject(refusal(1, "legal hold"));
  await server.api.send("DELETE", "/v1/sessions/one/hold");
  expect((await run(clean)).stdout).toContain("Destroyed 1 session.");
  expect((await server.api.get("/v1/sessions/one")).status).toBe(410);
  expect(await left()).toContain("other");
  expect((await server.api.events("_trail")).slice(-2).map(({ data }) => data)).toMatchObject([
    { name: "purge.requested", sessions: [{ id: "one" }], reason: "GDPR-17" },
    { name: "session.purged", sessionId: "one" },
  ]);
});

it("runs a job to its end, and fails if the job did for any session", async () => {
  await server.api.append("broken", message("a"));
  expect((await run("job run seal")).code).toBe(0);
  expect((await server.api.get("/v1/sessions/broken")).body.sealedSeq).toBe(2);
  await server.runtime.backends.commitEraser.delete("broken", 1);
  expect(await run("job run lifecycle")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("broken"),
  });
});
