import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DSHClient, joinOverflow } from "@trajectory/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { forward, scriptedServer } from "./scripted-server.ts";

let server = {};
let admin = {};
beforeAll(async () => {
  server = await startTestServer({ auth: true });
  admin = new DSHClient({ baseUrl: server.url, apiKey: server.adminKey });
});
afterAll(() => server.close());

const note = (n, more) => ({ type: "custom", data: { n, ...more } });
const count = (length) => Array.from({ length }, (_, n) => n);
const stored = async (id) => (await admin.session(id).getTrajectory()).slice(1);
const numbers = async (id) => (await stored(id)).map(({ data }) => data.n);
const spoolFiles = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".spool"));

/** A recorder whose requests pass through `interfere`, which may answer in the server's place. */
async function recording(id, options = {}, interfere = () => undefined) {
  const front = await scriptedServer(
    async (request, number) => (await interfere(request, number)) ?? forward(server.url, request),
  );
  const errors = [];
  const client = new DSHClient({ baseUrl: front.url, apiKey: options.apiKey ?? server.adminKey });
  const recorder = client.recorder(id, { onError: (error) => errors.push(error), ...options });
  return { client, recorder, errors, codes: () => errors.map(({ code }) => code), requests: front.requests };
}

describe("delivery", () => {
  test("is in order, in compressed batches, with the ids that record returned", async () => {
    const { recorder, requests, errors } = await recording("batches", { project: "web" });
    const ids = count(2500).map((n) => recorder.record(note(n)));
    expect(await recorder.close()).toBe(true);
    expect((await stored("batches")).map(({ id }) => id)).toEqual(ids);
    expect(requests.map(({ headers }) => headers["content-encoding"])).toEqual(["gzip", "gzip", "gzip"]);
    expect(requests[0].headers["content-type"]).toBe("application/octet-stream");
    expect((await admin.getSession("batches")).project).toBe("web");
    expect(errors).toEqual([]);
  });

  test("needs no flush, and takes an event as it was when recorded", async () => {
    const { recorder } = await recording("unflushed");
    const event = note(1, { odd: Number.NaN });
    recorder.record(event);
    event.data.n = 2;
    await expect
      .poll(() => stored("unflushed"), { timeout: 30_000 })
      .toMatchObject([{ data: { n: 1, odd: "NaN" } }]);
  });

  test("of what is recorded during a request follows it without a flush", async () => {
    const { recorder, requests } = await recording("trickle", {}, (_request, number) => {
      if (number === 1) for (const n of [1, 2]) recorder.record(note(n));
    });
    recorder.record(note(0));
    await expect.poll(() => numbers("trickle"), { timeout: 30_000 }).toEqual([0, 1, 2]);
    expect(requests).toHaveLength(2);
  });

  test("survives a lost answer, and waits as long as Retry-After says even when flushed", async () => {
    const { recorder, requests, codes } = await recording("faults", {}, async (request, number) => {
      if (number === 1) return { status: 429, headers: { "retry-after": "1" } };
      if (number === 2) return forward(server.url, request).then(() => "drop");
    });
    for (const n of count(3)) recorder.record(note(n));
    await expect.poll(codes, { timeout: 30_000 }).toHaveLength(1);
    expect(await recorder.flush()).toBe(true);
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(990);
    expect(await numbers("faults")).toEqual([0, 1, 2]);
    expect(codes()).toEqual(["http_429"]);
  });

  test("goes on until the answer acknowledges the events", async () => {
    const { recorder, codes } = await recording("proxied", {}, (_request, number) =>
      number < 3 ? { body: ["", {}][number - 1] } : undefined,
    );
    recorder.record(note(0));
    expect(await recorder.close()).toBe(true);
    expect([await numbers("proxied"), codes()]).toEqual([[0], ["unacknowledged"]]);
  });

  test("goes on once a refused token is renewed", async () => {
    let token = "expired";
    const { recorder, codes } = await recording("renewed", { apiKey: () => token });
    recorder.record(note(0));
    expect(await recorder.flush()).toBe(false);
    token = server.adminKey;
    expect(await recorder.flush()).toBe(true);
    expect(codes()).toEqual(["unauthenticated"]);
    expect(await numbers("renewed")).toEqual([0]);
  });

  test("carries content past the event limit, masked, so that it joins again", async () => {
    const { recorder, errors } = await recording("large");
    const body = "漢字 ".repeat(900_000);
    recorder.record({
      type: "tool.result",
      data: { result: `${["AKIA", "QZ7W2E9R4T6Y1U3I"].join("")} ${body}` },
    });
    recorder.record(note(1));
    await recorder.close();
    const [result, next, ...rest] = joinOverflow(await stored("large"));
    expect(result.data.result.replace(body, "…")).toMatch(/^\[REDACTED:\S+\] …$/);
    expect([next.data, rest, errors]).toEqual([{ n: 1 }, [], []]);
  });

  test("puts a request for approval in its place, and returns the decision", async () => {
    const { key } = await server.as("bot", "agent");
    const { recorder } = await recording("asks", { apiKey: key });
    const toolCallId = recorder.record({ type: "tool.call", data: { tool: "shell" } });
    const verdict = recorder.requestApproval({ tool: "shell", toolCallId });
    await expect.poll(() => stored("asks"), { timeout: 30_000 }).toHaveLength(2);
    await admin.session("asks").decide((await stored("asks"))[1].id, "allowed");
    expect((await verdict).allowed).toBe(true);
  });
});

describe("the agent is never disturbed", () => {
  test("a refused event is reported once and kept, and the rest go in", async () => {
    const spoolDir = join(server.data, "spool-refused");
    const { recorder, errors } = await recording("refused", { spoolDir });
    recorder.record(note(0));
    const eventId = recorder.record({ type: "tool.exploded", data: { n: "kept" } });
    recorder.record(note(1));
    expect(await recorder.close()).toBe(true);
    expect(await numbers("refused")).toEqual([0, 1]);
    expect(errors).toMatchObject([{ code: "invalid_event", extra: { eventId } }]);
    const keptIn = /kept in (.+)\.$/.exec(errors[0].message)[1];
    expect(JSON.parse(readFileSync(keptIn, "utf8"))).toMatchObject({ id: eventId, data: { n: "kept" } });
    expect(spoolFiles(spoolDir)).toEqual([]);
  });

  test("nonsense, a bad session id, a closed recorder and a throwing handler throw nothing", async () => {
    const codes = [];
    const onError = ({ code }) => {
      codes.push(code);
      throw new Error("from the handler");
    };
    const { recorder } = await recording("ci/run#7", { onError });
    for (const event of [null, note(0)]) recorder.record(event);
    expect(await recorder.close()).toBe(false);
    recorder.record(note(1));
    expect(codes).toEqual(["recorder_failed", "invalid_request", "undelivered", "recorder_closed"]);
  });

  test("a silent server holds up flush only for its wait", async () => {
    const { recorder, codes } = await recording("silent", {}, () => new Promise(() => undefined));
    recorder.record(note(0));
    expect(await recorder.close({ wait: 0.2 })).toBe(false);
    expect(codes()).toEqual(["undelivered"]);
  });

  test("memory is bounded, and the log says how many events are missing", async () => {
    const { recorder, codes } = await recording("full", { memoryBytesMax: 10_500 });
    for (const n of count(50)) recorder.record(note(n, { text: " ".repeat(900) }));
    await recorder.flush();
    recorder.record(note(50));
    await recorder.close();
    expect(await numbers("full")).toEqual([...count(10), undefined, 50]);
    expect((await stored("full"))[10]).toMatchObject({ type: "error.occurred", data: { count: 40 } });
    expect(codes()).toEqual(["events_dropped"]);
  });

  test("with a spool the memory bound drops nothing, and without a usable one memory stands in", async () => {
    const spoolDir = join(server.data, "spool-small");
    const spooled = await recording("spooled", { spoolDir, memoryBytesMax: 0 });
    const blocked = join(server.data, "a-file");
    writeFileSync(blocked, "");
    const fallen = await recording("fallen", { spoolDir: blocked });
    for (const { recorder } of [spooled, fallen]) {
      for (const n of count(5)) recorder.record(note(n));
      await recorder.close();
      expect(await numbers(recorder.sessionId)).toEqual(count(5));
    }
    expect([spooled.codes(), fallen.codes()]).toEqual([[], ["spool_failed"]]);
  });

  test("two live recorders share a spool without removing each other's events", async () => {
    const spoolDir = join(server.data, "spool-shared");
    const { client, recorder: first } = await recording("shared", { spoolDir, lingerMs: 600_000 });
    first.record(note(0));
    const second = client.recorder("shared", { spoolDir });
    second.record(note(1));
    await second.close();
    first.record(note(2));
    await first.close();
    expect(await numbers("shared")).toEqual([0, 1, 2]);
    expect(spoolFiles(spoolDir)).toEqual([]);
  });
});
