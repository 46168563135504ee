import { expect, it, onTestFinished } from "vitest";
import { message } from "../support/api.ts";
import { startTestServer } from "../support/server.ts";

it("hands a job's file only to a credential that may read its session now", async () => {
  const server = await startTestServer({ auth: true, inlineWorkBytesMax: 0 });
  onTestFinished(server.close);
  await server.api.post("/v1/sessions", { id: "pay", project: "payroll" });
  await server.api.append("pay", message("m", "the salaries"));
  const before = await server.as("ana", "member", ["payroll"]);
  const started = await before.get("/v1/sessions/pay/export");
  expect((await before.finish(started)).text).toContain("the salaries");

  // Keys of one name are one actor, so the job is this key's too.
  const after = await server.as("ana", "member", ["website"]);
  expect((await after.get(started.headers.get("location"))).body.code).toBe("session_not_found");
});
