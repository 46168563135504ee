import { readFile, stat, writeFile } from "node:fs/promises";
import { get } from "node:http";
import { join } from "node:path";
import { readConfigFile } from "@trajectory/core/config";
import { openBackends } from "@trajectory/local";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { apiClient, hashOfLines, message, messages } from "../support/api.ts";
import { runCommand, spawnServer } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";

let data: string;
const running: Awaited<ReturnType<typeof spawnServer>>[] = [];
async function serve(...args: string[]) {
  const server = await spawnServer({ data, args });
  running.push(server);
  return { ...server, api: apiClient(server.url) };
}
beforeEach(async () => {
  data = await temporaryFolder();
});
afterEach(async () => {
  await Promise.all(running.splice(0).map(({ kill }) => kill()));
  await removeFolder(data);
});

it("records the demo once, and prints a line that appends to it", async () => {
  const first = await serve("--demo");
  const { eventCount } = (await first.api.get("/v1/sessions/demo")).body;
  const [, url, body] = /curl (\S+) .* -d '(.*)'/.exec(first.output.stdout);
  expect((await fetch(url, { method: "POST", body })).status).toBe(200);
  expect(first.output.stdout).toContain(`${first.url}/#/sessions/demo`);
  expect(await first.stop()).toMatchObject({ code: 0, stderr: "" });
  expect(await (await serve("--demo")).api.all("/v1/sessions", "sessions")).toMatchObject([
    { eventCount: eventCount + 1 },
  ]);
  expect(await readFile(join(data, ".gitignore"), "utf8")).toBe("*\n");
});

it("keeps what it acknowledged, and its ids, through kill -9", async () => {
  const [e1, e2, e3] = messages("e", 3);
  const first = await serve();
  for (const batch of [
    [e1, e2],
    [e1, e2],
    [e2, e3],
  ])
    await first.api.append("s", batch);
  await first.kill();
  const { api } = await serve("--demo");
  expect((await api.append("s", [e3, e1])).body.events).toMatchObject([
    { seq: 4, duplicate: true },
    { seq: 2, duplicate: true },
  ]);
  expect((await api.append("s", message("e1", "other"))).status).toBe(409);
  await expect
    .poll(() => api.all("/v1/sessions", "sessions"), { timeout: 30_000 })
    .toMatchObject([{ id: "s", eventCount: 4 }]);
});

it("loses and repeats nothing with 32 writers through two processes on one session", async () => {
  const shared = await openBackends({ data: join(data, "shared") });
  const servers = [
    await serve("--dynamodb-url", shared.dynamodbUrl),
    await serve("--dynamodb-url", shared.dynamodbUrl),
  ];
  const writers = Array.from({ length: 32 }, (_, writer) => messages(`w${writer}-`, 10));
  const acknowledged = new Map();
  await Promise.all(
    writers.map(async (events, writer) => {
      for (const event of events) {
        let response: Awaited<ReturnType<(typeof servers)[0]["api"]["append"]>>;
        do response = await servers[writer % 2].api.append("s", event);
        while (response.status === 429);
        acknowledged.set(event.id, response.body.events[0].seq);
      }
    }),
  );
  const stored = (await servers[0].api.events("s")).slice(1);
  expect(new Map(stored.map(({ id, seq }) => [id, seq]))).toEqual(acknowledged);
  expect(stored).toHaveLength(320);
  for (const [writer, events] of writers.entries())
    expect(stored.filter(({ id }) => id.startsWith(`w${writer}-`))).toMatchObject(events);
  const { head } = (await servers[1].api.get("/v1/sessions/s")).body;
  expect(hashOfLines((await servers[1].api.get("/v1/sessions/s/export?format=jsonl")).text)).toBe(head.hash);
  await Promise.all(servers.map(({ stop }) => stop()));
  await shared.close();
});

it("without auth, refuses other hosts and origins", async () => {
  const { url, port } = await serve();
  const statusWith = (headers) =>
    new Promise((resolve) =>
      get(`${url}/v1/sessions`, { headers }, (response) => resolve(response.resume().statusCode)),
    );
  expect(await statusWith({ host: `localhost:${port}`, origin: `http://localhost:${port}` })).toBe(200);
  for (const headers of [
    { host: `rebound.example:${port}` },
    { origin: "http://site.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
  ]) {
    expect(await statusWith(headers)).toBe(403);
  }
});

it("with auth, writes an admin key for its owner alone, once", async () => {
  const first = await serve("--auth");
  const key = (await readFile(join(data, "admin.key"), "utf8")).trim();
  expect((await stat(join(data, "admin.key"))).mode & 0o777).toBe(0o600);
  expect([(await first.api.get("/v1/me")).status, first.output.stdout.includes(key)]).toEqual([401, false]);
  await first.stop();
  expect((await apiClient((await serve("--auth")).url, key).get("/v1/keys")).body.keys).toMatchObject([
    { role: "admin" },
  ]);
});

describe("says in one sentence", () => {
  async function refusal(...args: string[]) {
    const { code, stderr } = await runCommand(["serve", ...args], { cwd: data });
    expect([code, stderr.trimEnd().split("\n").length]).toEqual([1, 1]);
    return stderr;
  }

  it("that its port is taken, or its folder", async () => {
    const { port } = await serve();
    expect(await refusal("--port", String(port), "--data", "other")).toContain(
      `Port ${port} is already in use`,
    );
    expect(await refusal("--port", "0", "--data", data)).toMatch(/in use|another/i);
  });

  it("what is wrong with the config", async () => {
    await writeFile(join(data, "dsh.config.yaml"), "storage:\n  snapshots:\n    intervall: 5\n");
    expect(await refusal("--port", "0")).toContain("unknown key storage.snapshots.intervall");
    await writeFile(join(data, "dsh.config.yaml"), "storage:\n\tbase_path: x\n");
    expect(await refusal("--port", "0")).toMatch(/Tabs.*line 2/);
    expect(await refusal("--port", "0", "--config", "absent.yaml")).toContain("absent.yaml");
  });
});

it("reads a config as people save it", async () => {
  const read = async (text: string) => {
    await writeFile(join(data, "c.yaml"), text);
    return readConfigFile(join(data, "c.yaml"));
  };
  const clean = await read("storage:\n  snapshots:\n    interval: 7\n  archive:\n    path: cold\n");
  expect(clean.storage).toMatchObject({
    snapshots: { interval: 7, max_snapshots: 5 },
    archive: { path: "cold/" },
  });
  const saved =
    '\ufeff# ours\r\n\r\n  storage:\r\n      snapshots:   \r\n          interval: 7 # often\r\n\r\n      rotation:\r\n      archive:\r\n          path: "./cold/"';
  expect(await read(saved)).toEqual(clean);
  expect(await read(saved.replaceAll("\n", ""))).toEqual(clean);
  expect((await read("# nothing yet\n")).storage.base_path).toBe(".dsh/sessions/");
});
