import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { apiClient, message } from "../support/api.ts";
import { runCommand, spawnServer } from "../support/command.ts";
import { ext4Disk, fillDisk, makeReadOnly, memoryDisk } from "./disk.ts";

async function serve(disk: string) {
  const data = join(disk, "data");
  mkdirSync(data, { recursive: true });
  const server = await spawnServer({ data, args: ["--auth"] });
  onTestFinished(async () => void (await server.kill()));
  const key = readFileSync(join(data, "admin.key"), "utf8").trim();
  const env = { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: key };
  const api = apiClient(server.url, key);
  return {
    ...server,
    data,
    key,
    api,
    ids: async (session: string) => (await api.events(session)).slice(1).map(({ id }) => id),
    verifierKey: async () => (await runCommand(["ledger", "key"], { env })).stdout.trim(),
    verify: (verifierKey: string) =>
      runCommand(["verify", "--state", "state.json", "--verifier-key", verifierKey], { env, cwd: data }),
  };
}

/** A message that hardly compresses. Over 96 KB, its commit is stored as an object. */
const noise = (id: string, bytes: number) =>
  message(
    id,
    randomBytes(bytes / 2)
      .toString("hex")
      .replace(/.{8}/g, "$& "),
  );

it("has all that it acknowledged after a power cut, and goes on sealing", async () => {
  const disk = ext4Disk(64);
  const before = await serve(disk.folder);
  const acknowledged = { a: [], b: [], c: [], d: [] };
  async function append(session: string, count: number, bytes: number) {
    for (let n = 0; n < count; n++) {
      const id = `e${acknowledged[session].length}`;
      if ((await before.api.append(session, noise(id, bytes))).status === 200) acknowledged[session].push(id);
    }
  }
  await Promise.all([append("a", 10, 100), append("b", 3, 120_000)]);
  expect((await before.api.runJob("seal")).body.broken).toEqual([]);
  const verifierKey = await before.verifierKey();
  const checkpoint = (await before.api.get("/v1/ledger/checkpoint")).text;
  const { key } = (await before.api.post("/v1/keys", { name: "late", role: "auditor" })).body;
  const job = (await before.api.post("/v1/jobs", { kind: "lifecycle" })).headers.get("location");

  const busy = Promise.allSettled(Object.keys(acknowledged).map((session) => append(session, 2000, 500)));
  await expect.poll(() => acknowledged.d.length).toBeGreaterThan(20);
  await before.kill();
  await busy;

  const after = await serve(disk.afterPowerCut());
  for (const [session, ids] of Object.entries(acknowledged))
    expect((await after.ids(session)).slice(0, ids.length)).toEqual(ids);
  expect(after.key).toBe(before.key);
  expect((await apiClient(after.url, key).get("/v1/me")).status).toBe(200);
  expect((await after.api.get("/v1/ledger/checkpoint")).text).toBe(checkpoint);
  expect((await after.api.finish(await after.api.get(job))).status).toBe(200);
  expect((await after.api.append("a", message("later"))).status).toBe(200);
  expect((await after.api.runJob("seal")).body.broken).toEqual([]);
  expect(await after.verify(verifierKey)).toMatchObject({ code: 0 });
  expect(after.output.stderr).toBe("");
});

it.each([
  ["tmpfs", memoryDisk],
  ["ext4", ext4Disk],
])("refuses writes on a full %s with the cause, serves reads, and recovers", async (_, makeDisk) => {
  const { folder } = makeDisk(32);
  const server = await serve(folder);
  const { api } = server;
  const acknowledged = [];
  async function append(id: string, bytes: number) {
    const answer = await api.append("s", noise(id, bytes));
    if (answer.status === 200) acknowledged.push(id);
    return answer;
  }

  await append("sealed", 100);
  await api.runJob("seal");

  for (const round of ["first", "second"]) {
    expect((await append(`${round}-large`, 120_000)).status).toBe(200);
    const makeRoom = fillDisk(folder);
    // The last block of a file can still take a few small writes.

    for (let n = 0; n < 100; n++) if ((await append(`${round}-${n}`, 3000)).status !== 200) break;

    for (const answer of [
      await append("small", 100),
      await append("large", 120_000),
      await api.append("new", message("one")),
      await api.post("/v1/jobs", { kind: "seal" }),
      // No export goes out unless the trail has recorded it.
      await api.get("/v1/sessions/s/export?format=jsonl"),
    ]) {
      expect(answer).toMatchObject({ status: 503, body: { code: "disk_full" } });
      expect(answer.body.detail).toContain(server.data);
    }
    expect(await server.ids("s")).toEqual(acknowledged);
    for (const path of ["sessions", "stats", "approvals", "sessions/s/state", "sessions/s/report", "ledger"])
      expect((await api.get(`/v1/${path}`)).status, path).toBe(200);
    expect((await api.get("/v1/sessions/s/events?q=needle")).status).toBe(200);

    makeRoom();
    expect((await append(`${round}-after`, 3000)).status).toBe(200);
    await expect
      .poll(async () => (await api.get("/v1/stats")).body.totals.user_messages)
      .toBe(acknowledged.length);
  }

  // Writes that followed half a record in LevelDB's log would be lost only at the next start.
  await server.kill();
  const restarted = await serve(folder);
  expect(await restarted.ids("s")).toEqual(acknowledged);
  expect((await restarted.api.runJob("seal")).body.broken).toEqual([]);
  expect(await restarted.verify(await restarted.verifierKey())).toMatchObject({ code: 0 });
  expect(readdirSync(join(server.data, "queue/dead"))).toEqual([]);
});

it.each([
  ["full", fillDisk, /is full/],
  ["read-only", makeReadOnly, /read-only file system/i],
])("names a data folder that is %s at the start", async (_, spoil, cause) => {
  const { folder } = memoryDisk(8);
  await (await serve(folder)).stop();
  spoil(folder);
  for (const data of [join(folder, "data"), join(folder, "new")]) {
    const { code, stderr } = await runCommand(["serve", "--port", "0", "--data", data]);
    expect(code).toBe(1);
    expect(stderr).toMatch(cause);
    expect(stderr).toContain(`data folder ${data} `);
  }
});
