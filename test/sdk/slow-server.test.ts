import { text } from "node:stream/consumers";
import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { conversation } from "./conversation.ts";
import { forward, scriptedServer } from "./scripted-server.ts";

let server = {};
let session = {};
beforeAll(async () => {
  server = await startTestServer({ auth: true, inlineWorkBytesMax: 0 });
  session = new DSHClient({ baseUrl: server.url, apiKey: server.adminKey }).session("chat");
  await session.append(conversation);
});
afterAll(() => server.close());

test("work that the server hands to a job gives the same results", async () => {
  const waited = new Set();
  const watching = (name) => ({ onWait: () => waited.add(name) });
  const [fork, report, context, csv] = await Promise.all([
    session.fork({ afterEvent: "evt_003", ...watching("fork") }),
    session.getReport(watching("report")),
    session.getContext(watching("context")),
    text(session.export("csv", watching("export"))),
  ]);
  expect(waited.size).toBe(4);
  expect(fork).toMatchObject({ parentId: "chat", eventCount: 5 });
  expect(report.files_modified).toEqual(["notes/a.md"]);
  expect(context.messages.at(-1)).toEqual({ role: "assistant", content: "Tidied." });
  expect(csv).toContain("整理一下");
});

test("a follower misses and repeats nothing through an outage", async () => {
  const faults = { 2: "drop", 3: { status: 503 } };
  const front = await scriptedServer(async (request, number) => {
    if (number in faults) await session.append({ id: `during-${number}`, type: "custom" });
    return faults[number] ?? forward(server.url, request);
  });
  const follower = new DSHClient({ baseUrl: front.url, apiKey: server.adminKey }).session("chat");
  const [ids, retries] = [[], []];
  for await (const { id } of follower.follow({ after: 8, onRetry: ({ code }) => retries.push(code) })) {
    if (ids.push(id) === 3) break;
  }
  expect(ids).toEqual(["evt_008", "during-2", "during-3"]);
  expect(retries).toEqual(["connection_lost", "http_503"]);
});
