// Today's SDK against the server of release 0.1.0, since a team may upgrade its clients first.
import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll, expect, it } from "vitest";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { message } from "../support/api.ts";
import { spawnServer } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";

const program = process.env.TRAJECTORY_RELEASED_COMMAND;
let data: string;
let server: Awaited<ReturnType<typeof spawnServer>>;
let client: DSHClient;

beforeAll(async () => {
  if (!program) throw new Error("TRAJECTORY_RELEASED_COMMAND is not set. Run `.ci/run released`.");
  data = await temporaryFolder();
  server = await spawnServer({ data, program });
  client = new DSHClient({ baseUrl: server.url, apiKey: "" });
});
afterAll(async () => {
  await server?.stop();
  if (data) await removeFolder(data);
});

it("creates, appends, forks, restores and reads", async () => {
  const session = await client.createSession({ id: "s" });
  await session.append([message("first"), message("second")]);
  const fork = await session.fork({ afterEvent: "first" });
  expect(fork).toMatchObject({ parentId: "s", relation: "fork" });
  await session.restore({ toEvent: "first" });
  for (const each of [session, fork]) {
    expect((await each.getContext()).messages).toEqual([{ role: "user", content: "first" }]);
    expect(await each.getReport()).toMatchObject({ session_id: each.id });
  }
});

it("forks once when the answer is lost", async () => {
  await client.session("lost").append(message("first"));
  let forks = 0;
  const proxy = await scriptedServer(async (request) => {
    const answer = await forward(server.url, request);
    if (answer.status !== 201) return answer;
    forks++;
    return "drop";
  });
  const session = new DSHClient({ baseUrl: proxy.url, apiKey: "" }).session("lost");
  await expect(session.fork({ afterEvent: "first" })).rejects.toMatchObject({ code: "connection_lost" });
  expect(forks).toBe(1);
});
