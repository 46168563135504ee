import { createRuntime } from "@trajectory/core/runtime";
import { createApp } from "@trajectory/functions/api";
import { expect, onTestFinished, test } from "vitest";
import { startTestServer } from "../support/server.ts";

test("listing approvals again reads only the head of an unchanged session, and shows a decision at once", async () => {
  const server = await startTestServer({ auth: true });
  onTestFinished(() => server.close());
  const { backends, config } = server.runtime;
  let queries = 0;
  const commits = {
    query(query) {
      queries++;
      return backends.commits.query(query);
    },
  };
  const app = createApp(createRuntime({ ...backends, commits }, config), { auth: true });
  const waiting = async () => {
    const headers = { authorization: `Bearer ${server.adminKey}` };
    const response = await app.fetch(new Request("http://127.0.0.1/v1/approvals", { headers }));
    return (await response.json()).approvals.map(({ id }) => id);
  };
  const agent = await server.as("bot", "agent");
  for (const id of ["a", "b"])
    await agent.append("s", { id, type: "tool.approval.requested", data: { tool: id } });
  await expect.poll(waiting).toEqual(["a", "b"]);

  queries = 0;
  expect([await waiting(), queries]).toEqual([["a", "b"], 1]);
  await server.api.post("/v1/sessions/s/approvals/a", { decision: "allowed" });
  expect(await waiting()).toEqual(["b"]);
});
