import { spawn } from "node:child_process";
import { createPublicKey, verify } from "node:crypto";
import { once } from "node:events";
import { readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { systemClock } from "@trajectory/core/ports";
import dynaliteDb from "dynalite/db/index.js";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { expireExports } from "../src/backends/expiry.ts";
import { fromFileName, toFileName } from "../src/backends/file-names.ts";
import { guardAgainstJumps } from "../src/backends/jump-guard.ts";
import { openBackends } from "../src/backends/open.ts";
import { dataFolder } from "./data-folder.ts";

async function open(data: string, options = {}) {
  const local = await openBackends({ data, ...options });
  onTestFinished(local.close);
  return local;
}

describe("a data folder", () => {
  it("hides itself from git, and keeps its signing key to its owner and across restarts", async () => {
    const data = join(await dataFolder(), "new");
    const first = await openBackends({ data });
    const x = Buffer.from(await first.backends.signer.publicKey()).toString("base64url");
    await first.close();
    const signature = await (await open(data)).backends.signer.sign(Buffer.from("text"));
    const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
    expect(verify(null, Buffer.from("text"), key, signature)).toBe(true);
    expect((await stat(join(data, "signing.key"))).mode & 0o777).toBe(0o600);
    expect(await readFile(join(data, ".gitignore"), "utf8")).toBe("*\n");
  });

  it("refuses a damaged signing key and does not replace it", async () => {
    const data = await dataFolder();
    await writeFile(join(data, "signing.key"), "half a key");
    await expect(openBackends({ data })).rejects.toThrow(/signing\.key is not an Ed25519 private key/);
    expect(await readFile(join(data, "signing.key"), "utf8")).toBe("half a key");
  });

  it("is shared only by a server that uses the first one's tables", async () => {
    const data = await dataFolder();
    const first = await open(data);
    await expect(openBackends({ data })).rejects.toThrow(/is in use by another Trajectory server/);
    const second = await open(data, { dynamodbUrl: first.dynamodbUrl });
    await first.backends.control.put({ partition: "a", sort: "b", version: 1, body: "1" });
    expect(await second.backends.control.get({ partition: "a", sort: "b" })).toMatchObject({ body: "1" });
  });

  it("is locked while its server lives, and has all that was acknowledged after kill -9", async () => {
    const data = await dataFolder();
    const script = fileURLToPath(new URL("busy-writer.ts", import.meta.url));
    const child = spawn(process.execPath, ["--import", "tsx", script, data, "s"], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    let acknowledged = 0;
    for await (const line of createInterface(child.stdout)) {
      acknowledged = Number(line);
      if (acknowledged === 1)
        await expect(openBackends({ data })).rejects.toMatchObject({ code: "data_folder_locked" });
      if (acknowledged === 30) child.kill("SIGKILL");
    }
    expect(await exited).toEqual([null, "SIGKILL"]);

    const { backends } = await open(data);
    const { commits } = await backends.commits.query({ sessionId: "s", to: acknowledged });
    expect(commits).toHaveLength(acknowledged);
    for (const { body } of commits) expect(String(await backends.data.get(body.key))).toBe(body.key);
    const stored = await backends.catalog.query({ partition: "s", limit: 99 });
    const indexed = await backends.catalog.query({ index: "updated", partition: "s", limit: 99 });
    expect(indexed.rows.sort((a, b) => a.sort.localeCompare(b.sort))).toEqual(stored.rows);
  });

  it("mends a table left half made and an index left half written", async () => {
    const data = await dataFolder();
    const row = {
      partition: "a",
      sort: "b",
      version: 1,
      body: "{}",
      indexes: { size: { partition: "all", sort: "1" } },
    };
    const before = await openBackends({ data });
    await before.backends.catalog.put(row);
    await before.close();

    const { db } = dynaliteDb.create({ path: join(data, "tables") });
    const [[key, entry]] = await db.iterator({ gt: "index-", lt: "index." }).all();
    await db.put(key, { ...entry, b: { S: "never stored" } });
    await db.put(`${key}0`, entry);
    await db.put("table~trajectory-log", {
      ...(await db.get("table~trajectory-log")),
      TableStatus: "CREATING",
    });
    await db.close();
    await writeFile(join(data, "tables.open"), "");

    const { backends } = await open(data);
    expect((await backends.catalog.query({ index: "size", partition: "all", limit: 9 })).rows).toEqual([row]);
    expect((await backends.commits.query({ sessionId: "s" })).commits).toEqual([]);
  });
});

it("keeps its tables from web pages", async () => {
  const { dynamodbUrl } = await open(await dataFolder());
  const statusFor = async (headers) => (await fetch(dynamodbUrl, { headers })).status;
  expect([await statusFor({}), await statusFor({ origin: "https://page.example" })]).toEqual([200, 403]);
});

it("honours a download link only as it was signed, and until it expires", async () => {
  let now = Date.now();
  const { backends, downloads } = await open(await dataFolder(), {
    clock: { ...systemClock, now: () => now },
  });
  const tokenFor = async (key) => {
    await backends.exports.create(key, Buffer.from(key));
    const url = await backends.exports.downloadUrl(key, {
      filename: "a",
      contentType: "text/plain",
      expiresInSeconds: 60,
    });
    return url.replace("/downloads/", "");
  };
  const [mine, other] = [await tokenFor("mine"), await tokenFor("other")];
  for (const token of ["", "é", other.split(".")[0], `${other.split(".")[0]}.${mine.split(".")[1]}`])
    expect(await downloads.open(token)).toBeUndefined();
  expect(await (await downloads.open(mine)).body.toArray()).toEqual([Buffer.from("mine")]);
  now += 60_000;
  expect(await downloads.open(mine)).toBeUndefined();
});

it("expires old downloads, and keeps scheduled exports", async () => {
  let now = Date.now();
  const { backends } = await open(await dataFolder(), { clock: { ...systemClock, now: () => now } });
  for (const key of ["jobs/1/a", "scheduled/a", "sessions/s/a"])
    await backends.exports.create(key, Buffer.from("x"));
  now += 7 * 86_400_000;
  await backends.exports.create("sessions/s/b", Buffer.from("x"));
  await expireExports(backends, 7);
  const left = [];
  for await (const { key } of backends.exports.list("")) left.push(key);
  expect(left).toEqual(["scheduled/a", "sessions/s/b"]);
});

it("gives different keys file names that differ even without case or a final dot", () => {
  const part = fc.string({ unit: fc.constantFrom(..."aAeE.%2~é"), maxLength: 3 });
  const asWindowsSees = (text) => toFileName(text).toLowerCase().replace(/\.+$/, "");
  const property = fc.property(part, part, (a, b) => {
    expect(fromFileName(toFileName(a))).toBe(a);
    expect(asWindowsSees(a) === asWindowsSees(b)).toBe(a === b);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect([".", "..", "nul.txt", "a\\b"].map(toFileName)).toEqual(["%2e", ".%2e", "%6eul.txt", "a%5cb"]);
});

it.each([3_600_000, -3_600_000])(
  "withholds deletes for 15 minutes after the clock jumps by %i ms",
  async (jumpMs) => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const eraser = guardAgainstJumps({ delete: async () => "deleted" });
    vi.advanceTimersByTime(3_600_000);
    expect(await eraser.delete("s", 1)).toBe("deleted");
    vi.setSystemTime(Date.now() + jumpMs);
    expect(await eraser.delete("s", 1)).toBe("withheld");
    vi.advanceTimersByTime(15 * 60_000 - 1);
    expect(await eraser.delete("s", 1)).toBe("withheld");
    vi.advanceTimersByTime(1);
    expect(await eraser.delete("s", 1)).toBe("deleted");
  },
);
