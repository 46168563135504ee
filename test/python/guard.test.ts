import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { startTestServer } from "../support/server.ts";
import { python } from "./interpreter.ts";

const rules = [
  { name: "never", match: { command: "rm " }, action: "deny", reason: "No." },
  { name: "deploys", match: { command: "deploy" }, action: "ask" },
];

let server = {};
beforeAll(async () => {
  server = await startTestServer({ config: { rules } });
});
afterAll(() => server.close());

const program = `import dsh, json, sys
url, session, command, wait = json.loads(sys.argv[1])
v = dsh.DSHClient(base_url=url).session(session).guard("bash", {"command": command}, wait=wait)
print(json.dumps(dict(allowed=bool(v), message=v.message, rule=v.rule, timedOut=v.timed_out, error=v.error and str(v.error))))`;

describe.each([
  ["python", async (...args) => JSON.parse((await python(["-c", program, JSON.stringify(args)])).stdout)],
  [
    "typescript",
    (baseUrl, id, command, wait) =>
      new DSHClient({ baseUrl }).session(id).guard({ tool: "bash", params: { command } }, { wait }),
  ],
])("guard in %s", (id, guard) => {
  test("allows, denies, and denies what nobody answers", async () => {
    expect(await guard(server.url, id, "ls", 30)).toMatchObject({ allowed: true, message: "", rule: null });
    expect(await guard(server.url, id, "rm x", 30)).toMatchObject({
      allowed: false,
      message: 'Trajectory denied this call: rule "never" forbids it. Reason: No.',
    });
    expect(await guard(server.url, id, "deploy", 0.2)).toMatchObject({ allowed: false, timedOut: true });
  });

  test("gets a person's answer through lost answers, and asks them once", async () => {
    const proxy = await scriptedServer(async (request, number) => {
      const answer = await forward(server.url, request);
      const path = `/v1/sessions/${id}-ask/approvals/${JSON.parse(answer.body).approvalId}`;
      if (number === 3) await server.api.post(path, { decision: "allowed" });
      return number % 2 ? "drop" : answer;
    });
    expect(await guard(proxy.url, `${id}-ask`, "deploy", 30)).toMatchObject({
      allowed: true,
      rule: "deploys",
    });
    expect(await server.api.events(`${id}-ask`, "type=tool.approval.requested")).toHaveLength(1);
  });

  test("denies when the answer is not the server's", async () => {
    const proxy = await scriptedServer(() => ({ body: { verdict: "allow" } }));
    expect(await guard(proxy.url, id, "ls", 30)).toMatchObject({
      allowed: false,
      message: expect.stringContaining("could not be checked"),
      error: expect.anything(),
    });
  });
});
