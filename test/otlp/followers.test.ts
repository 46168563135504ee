import { DSHClient } from "@trajectory/sdk";
import { afterAll, expect, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { span, traces } from "./telemetry.ts";

const server = await startTestServer();
afterAll(() => server.close());
const client = new DSHClient({ baseUrl: server.url, apiKey: "" });

let count = 0;
const says = (type, content, id?) => ({ id, type: `${type}.message`, data: { content } });
const user = (content) => ({ role: "user", content });
const post = async (body) => expect((await server.api.post("/v1/traces", body)).status).toBe(200);
const prompts = async (session) =>
  (await session.getTrajectory({ eventType: "user.message" })).map(({ data }) => data.content);

/** The span of a traced model call on these messages, or on the session's context. */
async function modelCall(session, { messages, answer = "ok" } = {}) {
  const asSent = (list) =>
    JSON.stringify(list.map(({ role, content }) => ({ role, parts: [{ type: "text", content }] })));
  return traces(
    span(++count, 1, 0, {
      "gen_ai.operation.name": "chat",
      "gen_ai.conversation.id": session.id,
      "gen_ai.input.messages": asSent(messages ?? (await session.getContext()).messages),
      "gen_ai.output.messages": asSent(answer ? [{ role: "assistant", content: answer }] : []),
    }),
  );
}

async function forkAfter(afterEvent) {
  const parent = client.session(`parent-${++count}`);
  await parent.append([says("user", "one", "question"), says("agent", "first", "answer")]);
  return parent.fork({ afterEvent });
}

test("a message sent to a fork is stored once, also when its span is retried later", async () => {
  const fork = await forkAfter("answer");
  await fork.send("two");
  const request = await modelCall(fork);
  await post(request);
  await fork.send("two");
  const { head } = await fork.refresh();
  await post(request);
  expect((await fork.refresh()).head).toEqual(head);
  await post(await modelCall(fork));
  expect(await prompts(fork)).toEqual(["one", "two", "two"]);
  expect((await fork.getContext()).messages.map(({ content }) => content).join()).toBe(
    "one,first,two,ok,two,ok",
  );
});

test.each([
  ["apart", [user("one"), user("two")]],
  ["joined", [user("one\n\ntwo")]],
])("an inherited question and a sent one that reach the model %s are not repeated", async (_, messages) => {
  const fork = await forkAfter("question");
  await fork.send("two");
  await post(await modelCall(fork, { messages }));
  expect(await prompts(fork)).toEqual(["one", "two"]);
});

test("nor is one whose first model call failed, or whose answer was recorded before its span", async () => {
  const session = await client.createSession();
  await session.send("fails");
  await post(await modelCall(session, { answer: "" }));
  await session.send("again");
  const late = await modelCall(session, { answer: "" });
  await session.append(says("agent", "done"));
  await post(late);
  expect(await prompts(session)).toEqual(["fails", "again"]);
});

test("nor is one that holds a secret, which the log has masked", async () => {
  const session = await client.createSession();
  const text = `Use ${["AKIA", "QZ7W2E9R4T6Y1U3I"].join("")}`;
  await session.send(text);
  await post(await modelCall(session, { messages: [user(text)] }));
  expect(await prompts(session)).toEqual([expect.stringContaining("[REDACTED")]);
});

test("the same words said again to the agent itself are a new message", async () => {
  const fork = await forkAfter("answer");
  await post(await modelCall(fork, { messages: [user("one")] }));
  await fork.send("yes");
  for (let turn = 0; turn < 2; turn++) await post(await modelCall(fork, { messages: [user("yes")] }));
  expect(await prompts(fork)).toEqual(["one", "one", "yes", "yes"]);
});
