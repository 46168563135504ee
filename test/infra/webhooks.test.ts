import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { functionNames } from "@trajectory/functions/lambda";
import { Trajectory } from "@trajectory/infra";
import { Stack } from "aws-cdk-lib";
import { CloudAssembly } from "aws-cdk-lib/cx-api";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, expect, it } from "vitest";
import { messages } from "../support/api.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";
import { secret, startReceiver } from "../webhooks/receiver.ts";
import { ask, failure, topics } from "../webhooks/service.ts";
import { type Deployment, deploy } from "./cloud/deployment.ts";
import { gateway } from "./cloud/gateway.ts";
import { isAllowed } from "./cloud/iam.ts";
import { arnOf, synthesize } from "./synthesize.ts";

let cloud: Deployment;
let admin: ReturnType<typeof gateway>;
let folder: string;
let tls: { key: Buffer; cert: Buffer };

const secretParameter = "/trajectory/Trajectory/HOOK_SECRET";
const rules = [{ name: "no-force", match: { command: "--force" }, action: "deny" }];

beforeAll(async () => {
  folder = await temporaryFolder();
  const request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=receiver";
  const names = ["-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", [...request.split(" "), ...names], { cwd: folder, stdio: "ignore" });
  tls = { key: readFileSync(join(folder, "key.pem")), cert: readFileSync(join(folder, "cert.pem")) };
  const webhooks = [{ url: "ssm:/hooks/url", secret: "env:HOOK_SECRET", on: topics }];
  cloud = await deploy({ webhooks, rules }, join(folder, "cert.pem"));
  cloud.parameters.set(secretParameter, secret);
  admin = gateway(cloud, (await cloud.functions["admin-key"].invoke({})).key);
});
afterAll(async () => {
  await cloud.close();
  await removeFolder(folder);
});

it("refuses a parameter that is not https, and at last leaves the task to the dead-letter queue", async () => {
  const receiver = await startReceiver();
  cloud.parameters.set("/hooks/url", receiver.url);
  await admin.json("POST", "/v1/sessions/plain/events", failure("e"));
  await cloud.settle();
  expect(receiver.requests).toEqual([]);
  expect(cloud.logs.join()).toContain("webhooks.0.url: ssm:/hooks/url must be an https URL");
  expect(cloud.failures.splice(0)).toEqual([expect.stringMatching(/^notify: .*webhook\.deliver/)]);
  const { deadLetterTargetArn } = cloud.stack.named("Queuesnotify").Properties.RedrivePolicy;
  expect(deadLetterTargetArn).toBe(arnOf(cloud.stack.named("Queuesdeadletters").id));
});

it("announces a request and a rule's match while the stream still holds them, and the rest after", async () => {
  const receiver = await startReceiver(tls);
  cloud.parameters.set("/hooks/url", receiver.url);
  const heard = () => receiver.requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
  await cloud.openWindow();
  cloud.calls.length = 0;
  await admin.json("POST", "/v1/sessions/s/events", [...messages("m", 3), failure("e")]);
  expect(cloud.calls.filter(({ action }) => action.startsWith("sqs:"))).toEqual([]);

  await admin.json("POST", "/v1/sessions/s/events", ask("a"));
  await admin.json("POST", "/v1/sessions/s/guard", { callId: "c", tool: "bash", params: "git push --force" });
  const types = () =>
    heard()
      .map(({ type }) => type)
      .sort();
  await expect.poll(types, { timeout: 20_000 }).toEqual(["approval.requested", "rule.matched"]);
  expect(heard().map(({ data }) => data.url)).toContain(
    `${cloud.stack.outputs.Url.Value}/#/sessions/s?event=a`,
  );

  await cloud.settle();
  const { key } = await admin.json("POST", "/v1/keys", { name: "ada", role: "member" });
  await gateway(cloud, key).json("POST", "/v1/sessions/s/approvals/a", { decision: "allowed" });
  await cloud.settle();
  expect(types()).toEqual(["approval.requested", "approval.resolved", "error.occurred", "rule.matched"]);
  expect([cloud.failures, cloud.calls.filter(({ allowed }) => !allowed)]).toEqual([[], []]);
  expect(JSON.stringify([cloud.logs, cloud.stack.resources])).not.toMatch(/private-path|whsec_/);
});

it("has the deployed rules in the trail once", async () => {
  const { events } = await admin.json("GET", "/v1/sessions/_trail/events");
  expect(events.filter(({ data }) => data.name === "settings.changed")).toMatchObject([{ data: { rules } }]);
});

it("lets only the notify function read parameters, only those named, and write only its own rows", () => {
  const who = (access) => functionNames.filter((name) => isAllowed(cloud.stack, name, access));
  const parameter = (name: string) => ({
    action: "ssm:GetParameter",
    resource: `arn:aws::partition:ssm:aws::region:aws::accountid:parameter${name}`,
  });
  expect([who(parameter(secretParameter)), who(parameter("/hooks/other"))]).toEqual([["notify"], []]);
  const resource = arnOf(cloud.stack.named("Tablescontrol").id);
  const writes = (leadingKey) => who({ action: "dynamodb:PutItem", resource, leadingKey }).includes("notify");
  expect(["webhook/a", "keys", "session/s"].map(writes)).toEqual([true, false, false]);
});

it("warns that an env: setting must be stored as a parameter, and says how", () => {
  const [{ messages: said }] = new CloudAssembly(cloud.stack.outdir).stacks;
  expect(said.filter(({ level }) => level === "warning").map(({ entry }) => entry.data)).toContainEqual(
    expect.stringContaining(
      `--name ${secretParameter} --type SecureString --overwrite --value "$HOOK_SECRET"`,
    ),
  );
});

it("stops the synth at a bad rule, with its line and the cause", () => {
  const file = join(folder, "bad.yaml");
  writeFileSync(file, 'rules:\n  - { name: a, match: { command: "(" }, action: deny }\n');
  expect(() => new Trajectory(new Stack(), "Service", { config: file })).toThrow(
    /line 2: rules.0.match.command: .*missing closing \)/,
  );
});

it.each([
  [{ url: "https://example.com/a", secret }, "secret: it is a credential"],
  [{ url: "https://example.com/a", format: "slack" }, "url: it is a credential"],
  [{ url: "http://127.0.0.1/a", secret: "ssm:/secret" }, "url: must be an https URL"],
])("does not synthesize %j", (webhook, cause) => {
  expect(() => synthesize({ webhooks: [webhook] })).toThrow(`webhooks.0.${cause}`);
});
