import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: TestServer["api"];
beforeAll(async () => {
  server = await startTestServer();
  api = server.api;
  for (let from = 2; from < 60; from += 7) await api.append("paged", messages("e", 7, from));
});
afterAll(() => server.close());

const seqs = async (query: string) => (await api.events("paged", query)).map(({ seq }) => seq);
const span = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

describe("paging", () => {
  it.each([1, 5, 7, 64, 5000])("gives every event once, both ways, %i at a time", async (limit) => {
    expect(await seqs(`limit=${limit}`)).toEqual(span(1, 64));
    expect(await seqs(`limit=${limit}&order=desc`)).toEqual(span(1, 64).reverse());
    expect(await seqs(`limit=${limit}&after=11&before=33`)).toEqual(span(12, 32));
    expect(await seqs(`limit=${limit}&after=11&before=33&order=desc`)).toEqual(span(12, 32).reverse());
  });

  it("ends with the last event, not with an empty page", async () => {
    expect((await api.get("/v1/sessions/paged/events?limit=64")).body).toMatchObject({
      nextCursor: null,
      head: { seq: 64 },
    });
    expect((await api.get("/v1/sessions/paged/events?after=99")).body).toMatchObject({
      events: [],
      nextCursor: null,
    });
  });

  it("keeps the order of arrival, whatever the ids and times", async () => {
    const time = Date.UTC(2026, 2, 1);
    const sent = [
      ["z", time],
      ["a", time],
      ["m", time - 5000],
    ].map(([id, timestamp]) => ({ ...message(id), timestamp }));
    await api.append("order", sent);
    expect(await api.events("order", "limit=1&after=1")).toMatchObject(sent);
  });

  it.each(["limit=0", "after=-1", "after=x", "order=up", "type=nope", "wait=26", "cursor=%25%25", "view=x"])(
    "refuses %s",
    async (query) => {
      const { status, body } = await api.get(`/v1/sessions/paged/events?${query}`);
      expect([status, body.detail]).toEqual([400, expect.stringContaining(query.split("=")[0])]);
    },
  );
});

describe("filters", () => {
  const found = async (query: string) => (await api.events("search", `limit=1&${query}`)).map(({ id }) => id);
  const search = (text: string) => found(`q=${encodeURIComponent(text)}`);
  beforeAll(() =>
    api.append(
      "search",
      String.raw`{"id":"raw","type":"user.message","data":{"content":"A AÇÃO, 測試"}}
      {"id":"escaped","type":"agent.message","data":{"content":"a\u00e7\u00e3o \u6e2c\u8a66"}}
      {"id":"combining","type":"agent.message","data":{"content":"ac\u0327a\u0303o"}}
      {"id":"symbols","type":"tool.call","data":{"params":{"url":"src\/x?a&b=c+d%","say":"\"hi\"\nthere","n":18446744073709551617}}}`,
    ),
  );

  it("by type", async () => {
    expect(await found("type=tool.call,user.message")).toEqual(["raw", "symbols"]);
    expect(await found("type=agent.message&order=desc&q=%E6%B8%AC")).toEqual(["escaped"]);
  });

  it("by text, in any case and however it was escaped", async () => {
    expect(await search("ação")).toEqual(["raw", "escaped", "combining"]);
    expect(await search("測試")).toEqual(["raw", "escaped"]);
    for (const text of ["a&b=c+d%", "SRC/x", '"hi"\nthere', "551617"])
      expect(await search(text)).toEqual(["symbols"]);
  });

  it("do not match the record's own syntax", async () => {
    for (const text of ["content", "receivedAt", "u00e7", ".*", "a&b=c d"])
      expect(await search(text)).toEqual([]);
  });

  it("survive a header that is not ASCII", async () => {
    const headers = { "x-city": Buffer.from("Łódź").toString("latin1") };
    expect((await api.get("/v1/sessions/search/events", { headers })).status).toBe(200);
  });
});

describe("wait", () => {
  it("returns the next event that matches", async () => {
    await api.append("live", message("a"));
    const waiting = api.get("/v1/sessions/live/events?after=2&type=agent.message&wait=25");
    await api.append("live", message("b"));
    await api.append("live", { id: "answer", type: "agent.message" });
    expect((await waiting).body.events).toMatchObject([{ id: "answer" }]);
  });

  it("ends with an empty page", async () => {
    expect((await api.get("/v1/sessions/paged/events?after=64&wait=0.2")).body).toMatchObject({
      events: [],
      head: { seq: 64 },
    });
  });
});

describe("an export", () => {
  const manual = { redirect: "manual" } as const;

  it("is the events as reads return them", async () => {
    expect((await api.get("/v1/sessions/paged/export?format=json")).body).toEqual(await api.events("paged"));
  });

  it.each(["json", "jsonl", "markdown", "csv"])("as %s is the same when it is stored", async (format) => {
    const path = `/v1/sessions/paged/export?format=${format}`;
    const stored = await api.get(`${path}&store=true`, manual);
    expect(stored.status).toBe(303);
    const file = await fetch(new URL(stored.headers.get("location"), server.url));
    expect(Buffer.from(await file.arrayBuffer())).toEqual((await api.get(path)).bytes);
  });

  it("is stored when it is too large for a response", async () => {
    for (const id of ["a", "b"]) await api.append("heavy", message(id, "é".repeat(1_500_000)));
    expect((await api.get("/v1/sessions/heavy/export?format=csv", manual)).status).toBe(303);
    const { text } = await api.get("/v1/sessions/heavy/export?format=csv");
    expect(text.match(/\ufeff/g)).toHaveLength(1);
    expect(text.length).toBeGreaterThan(3_000_000);
  });

  it("gives its link as a 200 to a page that asks", async () => {
    const { status, body } = await api.get("/v1/sessions/paged/export?store=true", {
      headers: { prefer: "location" },
    });
    expect(status).toBe(200);
    expect(await (await fetch(new URL(body.location, server.url))).json()).toHaveLength(64);
  });
});
