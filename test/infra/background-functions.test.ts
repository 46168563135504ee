import { afterAll, beforeAll, expect, it } from "vitest";
import { messages } from "../support/api.ts";
import { type Deployment, deploy, sqsEvent, streamRecord } from "./cloud/deployment.ts";
import { gateway } from "./cloud/gateway.ts";

let cloud: Deployment;
let admin: ReturnType<typeof gateway>;

beforeAll(async () => {
  cloud = await deploy();
  admin = gateway(cloud, (await cloud.functions["admin-key"].invoke({})).key);
  for (const id of ["a", "b"]) await admin.json("POST", "/v1/sessions", { id });
  await cloud.settle();
});
afterAll(() => cloud.close());

const keys = (sessionId: string) => ({ p: { S: sessionId }, n: { N: "1" } });
const alarms = () => cloud.logs.map((line) => JSON.parse(line)).filter(({ alarm }) => alarm);

it.each(["bundle", "csv"])("has a %s export wait for appends that the stream still holds", async (format) => {
  const eventsExported = async () => {
    const { id } = await admin.json("POST", "/v1/exports", { format });
    await cloud.settle();
    return (await admin.json("GET", `/v1/exports/${id}`)).counts.events;
  };
  const before = await eventsExported();
  await cloud.openWindow();
  await admin.json("POST", `/v1/sessions/late-${format}/events`, messages("m", 20));
  expect(await eventsExported()).toBeGreaterThan(before + 20);
});

it("lists a waiting request, and seals on request, what the stream still holds", async () => {
  const path = "/v1/sessions/asking";
  await admin.json("POST", `${path}/events`, messages("m", 1));
  await cloud.runSchedule("seal");
  await cloud.openWindow();
  await admin.json("POST", `${path}/events`, { id: "ask", type: "tool.approval.requested" });
  expect((await admin.json("GET", "/v1/approvals")).approvals).toMatchObject([{ id: "ask" }]);
  await cloud.settle();
  await cloud.runSchedule("seal");
  await cloud.openWindow();
  await admin.json("POST", `${path}/events`, messages("late", 1));
  await admin.json("POST", "/v1/jobs", { kind: "seal" });
  expect(await admin.json("GET", path)).toMatchObject({ sealedSeq: 4 });
});

it("raises the alarm for a commit that was modified, and for nothing else in the stream", async () => {
  const Records = [
    streamRecord("INSERT", keys("a")),
    streamRecord("REMOVE", keys("a")),
    streamRecord("MODIFY", keys("b")),
  ];
  expect(await cloud.functions.project.invoke({ Records })).toEqual({ batchItemFailures: [] });
  await expect.poll(alarms).toMatchObject([{ alarm: "log_modified", sessionId: "b", seq: 1 }]);
});

it("has the stream go back only to the first record of a session that failed", async () => {
  cloud.outages.add(({ caller, leadingKey }) => caller === "project" && leadingKey === "b");
  const Records = ["a", "b", "a", "b"].map((id, n) => streamRecord("INSERT", keys(id), `${n}`));
  expect(await cloud.functions.project.invoke({ Records })).toEqual({
    batchItemFailures: [{ itemIdentifier: "1" }],
  });
});

it.each(['{"kind":"unheard of"}', "not JSON"])(
  "hands the task %s back to its queue, to come again soon",
  async (body) => {
    const event = sqsEvent(body);
    expect(await cloud.functions.worker.invoke(event)).toEqual({
      batchItemFailures: [{ itemIdentifier: event.Records[0].messageId }],
    });
    expect(cloud.calls.at(-1)).toMatchObject({
      caller: "worker",
      action: "sqs:ChangeMessageVisibility",
      allowed: true,
    });
  },
);
