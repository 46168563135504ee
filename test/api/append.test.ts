import { request } from "node:http";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { hashOfLines, message, messages } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: TestServer["api"];
beforeAll(async () => {
  server = await startTestServer();
  api = server.api;
});
afterAll(() => server.close());

const exported = async (id: string) => (await api.get(`/v1/sessions/${id}/export?format=jsonl`)).text;
const gzipped = { headers: { "content-encoding": "gzip" } };
const nested = (depth: number) => `${"[".repeat(depth)}${"]".repeat(depth)}`;

async function expectRefused(id: string, body: unknown, status: number, detail: RegExp, init?: RequestInit) {
  const response = await api.post(`/v1/sessions/${id}/events`, body, init);
  expect(response.body).toMatchObject({ status, detail: expect.stringMatching(detail) });
  expect(response.headers.get("content-type")).toBe("application/problem+json");
  expect((await api.get(`/v1/sessions/${id}`)).status).toBe(404);
}

describe("a first append", () => {
  it("creates the session, dated as its first event, and the records hash to the head", async () => {
    const { body } = await api.append("first", [
      { ...message("a"), timestamp: "2026-03-01T12:00:00.5+01:00" },
      { type: "custom" },
    ]);
    expect(body.events).toEqual([
      { id: "a", seq: 2, duplicate: false },
      { id: expect.stringMatching(/^evt_/), seq: 3, duplicate: false },
    ]);
    const [created, first, bare] = await api.events("first");
    expect(created).toMatchObject({
      seq: 1,
      type: "session.created",
      timestamp: Date.UTC(2026, 2, 1, 11, 0, 0, 500),
      actor: "local",
    });
    expect(first.timestamp).toBe(created.timestamp);
    expect(bare.data).toEqual({});
    expect(hashOfLines(await exported("first"))).toBe(body.head.hash);
  });

  it("adds no second session.created", async () => {
    await api.append("own-start", [
      { type: "session.created", data: { title: "Mine", project: "web" } },
      message("a"),
    ]);
    expect((await api.get("/v1/sessions/own-start")).body).toMatchObject({
      title: "Mine",
      project: "web",
      eventCount: 2,
    });
  });

  const [a, b] = messages("e", 2).map((event) => JSON.stringify(event));
  it.each([
    ["wrapped", `{"events":[${a},${b}]}`],
    ["an indented array", JSON.stringify(messages("e", 2), null, 2)],
    ["NDJSON", `${a}\n${b}`],
    ["NDJSON with a byte-order mark, CRLF and blank lines", `\ufeff${a}\r\n\r\n  ${b}\r\n`],
    ["gzip", gzipSync(`[${a},${b}]`)],
  ])("may be %s", async (name, body) => {
    const id = name.replace(/\W/g, "");
    await api.post(`/v1/sessions/${id}/events`, body, name === "gzip" ? gzipped : {});
    expect((await api.events(id)).slice(1)).toMatchObject(messages("e", 2));
  });
});

describe("values", () => {
  it("come back with every key, character and digit", async () => {
    const data = String.raw`{"nul":"a\u0000b","hi":"x\ud83d","lo":"x\udcb2","n":[9007199254740993,18446744073709551617,1e400,1.0,-0],"__proto__":1,"k":1,"k":2,"2":0,"1":0}`;
    const { body } = await api.append(
      "values",
      `{ "type": "custom",\n "data": ${data.replaceAll(",", " ,\n")} }`,
    );
    for (const path of ["events", "export?format=json", "export?format=jsonl"]) {
      expect((await api.get(`/v1/sessions/values/${path}`)).text).toContain(`"data":${data}}`);
    }
    for (const format of ["csv", "markdown"]) {
      const { text } = await api.get(`/v1/sessions/values/export?format=${format}`);
      expect(text).toContain("18446744073709551617");
      expect(text).not.toContain("\0");
    }
    expect(hashOfLines(await exported("values"))).toBe(body.head.hash);
  });

  it("that differ only in a lone surrogate or a far digit are not duplicates", async () => {
    const send = (id: string, value: string) =>
      api.append("near", `{"id":"${id}","type":"custom","data":{"v":${value}}}`);
    await send("s", String.raw`"x\ud83d"`);
    await send("n", "9007199254740993");
    expect((await send("s", String.raw`"x\udcb2"`)).status).toBe(409);
    expect((await send("n", "9007199254740992")).status).toBe(409);
  });

  it("may be large", async () => {
    const random = (bytes: number) =>
      Buffer.from(Array.from({ length: bytes }, (_, i) => Math.imul(i, i ^ 0x9e3779b1) >>> 24)).toString(
        "base64",
      );
    const batches = [
      [message("han", "漢".repeat(140_000))],
      [message("image", random(2_250_000))],
      messages("m", 10).map(({ id }) => message(id, random(225_000))),
    ];
    for (const batch of batches) expect((await api.append("large", batch)).status).toBe(200);
    const page = await api.get("/v1/sessions/large/events");
    expect(page.bytes.length).toBeLessThan(4_500_000);
    expect(page.body.nextCursor).not.toBeNull();
    expect((await api.events("large")).slice(1)).toMatchObject(batches.flat());
  });

  it("may be exactly as large as the limit, and no larger", async () => {
    const sized = (bytes: number) =>
      message("big", "x".repeat(bytes - JSON.stringify(message("big", "")).length));
    await expectRefused(
      "edge",
      [message("a"), sized(4_000_001)],
      413,
      /Event 2 is 4,000,001 bytes.*4,000,000/,
    );
    expect((await api.append("edge", sized(4_000_000))).status).toBe(200);
  });

  it("of odd shapes are stored, shown and reported on", async () => {
    const calls = ['"a string"', "null", nested(40)].map(
      (params) => `{"type":"tool.call","data":{"tool":"file_edit","params":${params}}}`,
    );
    expect((await api.append("odd", calls.join("\n"))).status).toBe(200);
    expect((await api.get("/v1/sessions/odd/report")).body.tool_calls).toBe(3);
    expect((await api.get("/v1/sessions/odd/state")).body.openCalls).toHaveLength(3);
    expect(
      (await api.get("/v1/sessions/odd/export?format=markdown")).text.match(/^## .* Tool: file.?_edit/gm),
    ).toHaveLength(3);
  });

  it("nest at most 200 deep", async () => {
    const event = (depth: number) => `{"events":[{"type":"custom","data":{"a":${nested(depth - 1)}}}]}`;
    await expectRefused("deep", event(10_000), 400, /200 levels/);
    await expectRefused("deep", event(201), 400, /200 levels/);
    expect((await api.append("deep", event(200))).status).toBe(200);
  });

  it("that the server sets are ignored", async () => {
    const claims = {
      seq: 9,
      actor: "key:boss",
      receivedAt: 1,
      verified: true,
      inherited: true,
      restoredAway: true,
      access: { owner: "x" },
      toSeq: 1,
    };
    await api.append("claims", { ...message("a"), ...claims, origin: { actor: "key:boss" } });
    const [, stored] = await api.events("claims");
    expect(Object.keys(stored)).toEqual([
      "seq",
      "id",
      "type",
      "timestamp",
      "sessionId",
      "receivedAt",
      "actor",
      "salt",
      "origin",
      "data",
    ]);
    expect(stored).toMatchObject({ seq: 2, actor: "local", origin: { actor: "key:boss" } });
  });
});

describe("a batch is refused whole for", () => {
  const second = (event: object) => [message("fine"), { ...message("b"), ...event }];
  it.each([
    ["NaN", '[{"type":"custom"},{"type":"custom","data":{"x":NaN}}]', 400, /not valid JSON/],
    ["a broken line", '{"type":"custom"}\n\n{"type":"cus', 400, /line 3/],
    ["an unknown field", second({ colour: 1 }), 400, /Event 2: unknown field "colour"/],
    ["a field twice", '{"type":"custom","data":{"a":1},"data":{}}', 400, /twice/],
    ["an unknown type", second({ type: "user.msg" }), 400, /type: must be one of/],
    ["data that is no object", second({ data: [] }), 400, /data: must be a JSON object/],
    ["another session's id", second({ sessionId: "other" }), 400, /sessionId is other/],
    ["a bad event id", second({ id: "a b" }), 400, /id: must start/],
    ["seconds", second({ timestamp: 1_772_366_400 }), 400, /looks like seconds/],
    ["microseconds", second({ timestamp: 1_772_366_400e6 }), 400, /microseconds/],
    ["nanoseconds", second({ timestamp: 1_772_366_400e9 }), 400, /nanoseconds/],
    ["the year 9999", second({ timestamp: Date.UTC(9999, 0) }), 400, /2000 to 2100.*milliseconds/],
    ["a time with no zone", second({ timestamp: "2026-03-01T12:00:00" }), 400, /no time zone/],
    ["30 February", second({ timestamp: "2026-02-30T12:00:00Z" }), 400, /not a real date/],
    [
      "a restore to nowhere",
      second({ type: "session.restored", data: { toEvent: "nope" } }),
      404,
      /no event nope/,
    ],
    ["one id with two contents", [message("a", 1), message("a", 2)], 409, /id a already belongs/],
    ["no event", { events: [] }, 400, /no event/],
    [
      "bytes that are not UTF-8",
      Buffer.from('{"type":"custom","data":{"a":"\xe7"}}', "latin1"),
      400,
      /UTF-8/,
    ],
    ["1,001 events", messages("e", 1001), 413, /1,000 events/],
    ["5 MB", messages("e", 5).map(({ id }) => message(id, "x".repeat(1e6))), 413, /4 MiB/],
  ])("%s", (_name, body, status, detail) => expectRefused("refused", body, status, detail));

  it("gzip that is cut short, or inflates past the limit", async () => {
    await expectRefused(
      "refused",
      gzipSync(JSON.stringify(messages("e", 50))).subarray(0, 100),
      400,
      /gzip/,
      gzipped,
    );
    await expectRefused("refused", gzipSync(Buffer.alloc(100e6, " "), { level: 1 }), 413, /16 MiB/, gzipped);
  });

  it("too much with no Content-Length", async () => {
    const status = await new Promise((resolve) => {
      const sending = request(`${server.url}/v1/sessions/refused/events`, { method: "POST" }, (response) =>
        resolve(response.resume().statusCode),
      );
      sending.on("error", () => undefined).write(Buffer.alloc(5e6, " "));
      sending.end();
    });
    expect(status).toBe(413);
  });

  it.each(["ci/run#7", "a b", "..%2e", "_trail", "x".repeat(129)])("the session id %s", async (id) => {
    expect((await api.append(encodeURIComponent(id), message("a"))).status).toBe(400);
    expect((await api.post("/v1/sessions", { id })).status).toBe(400);
  });
});

describe("an id sent again", () => {
  it("is a duplicate however its JSON is spelled", async () => {
    await api.append("spelling", '{"id":"a","type":"custom","data":{"x":"ação","y":[100]}}');
    const again = await api.append(
      "spelling",
      String.raw`{"id":"a","type":"custom","timestamp":1772366400000,"data":{"y":[1.0e2],"x":"a\u00e7\u00e3o"}}`,
    );
    expect(again.body).toMatchObject({ events: [{ seq: 2, duplicate: true }], head: { seq: 2 } });
  });

  it("within one batch is stored once", async () => {
    const { body } = await api.append("twice", [message("a"), message("a")]);
    expect(body.events.map(({ seq, duplicate }) => [seq, duplicate])).toEqual([
      [2, false],
      [2, true],
    ]);
  });
});

describe("expectedSeq", () => {
  it("lets one of two appends win, and tells the other the head", async () => {
    await api.append("race", { events: [message("a")], expectedSeq: 0 });
    const results = await Promise.all(
      ["b", "c"].map((id) => api.append("race", { events: [message(id)], expectedSeq: 2 })),
    );
    const [won, lost] = results.toSorted((a, b) => a.status - b.status);
    expect([won.status, lost.status]).toEqual([200, 409]);
    expect(lost.body).toMatchObject({ code: "unexpected_seq", head: won.body.head });
  });

  it("does not fail the retry of an append that went in", async () => {
    const body = { events: [message("a")], expectedSeq: 0 };
    await api.append("retry", body);
    expect((await api.append("retry", body)).body.events).toEqual([{ id: "a", seq: 2, duplicate: true }]);
  });
});
