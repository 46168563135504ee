import { splitOverflow } from "@trajectory/core/events";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Api, message } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let api: Api;
beforeAll(async () => {
  server = await startTestServer({ auth: true });
  api = server.api;
});
afterAll(() => server.close());

const fork = (id: string, afterEvent: string, forkId: string) =>
  api.post(`/v1/sessions/${id}/fork`, { afterEvent, id: forkId });
const lines = async (id: string) =>
  (await api.get(`/v1/sessions/${id}/export?format=jsonl`)).text.split("\n");
const search = async (text: string) => (await api.post("/v1/erasures/search", { text })).body;

describe("a text", () => {
  it("is found wherever an event can hold it, and is itself recorded nowhere", async () => {
    const text = 'Zoë "Z" Quux';
    const cut = JSON.stringify(message("cut", `${"y".repeat(999_983)}${text}${"y".repeat(3_100_000)}`));
    await api.append("text", [
      message("plain", `Dear ${text.toUpperCase()}`),
      { id: "name", type: "custom", data: { [text]: 1 } },
      { id: "origin", type: "custom", origin: { by: text } },
      message("other"),
    ]);
    await fork("text", "plain", "text-fork");
    await api.post("/v1/sessions/text/restore", { toEvent: "plain" });
    for (const line of splitOverflow(cut, (json) => ({ json }))) await api.append("text", line);
    const { events } = await search(text);
    expect(events.map(({ sessionId, eventId }) => `${sessionId} ${eventId}`).sort()).toEqual([
      "text cut:part2",
      "text name",
      "text origin",
      "text plain",
      "text-fork plain",
    ]);

    const sessions = events.map(({ sessionId, eventId }) => ({ sessionId, eventIds: [eventId] }));
    const refused = await api.post("/v1/erasures", { sessions, text, reason: `For ${text.toLowerCase()}` });
    expect([refused.status, refused.text.includes("Quux")]).toEqual([400, false]);
    expect((await api.post("/v1/erasures", { sessions, text, reason: "Request 15" })).status).toBe(201);
    expect((await search(text)).events).toEqual([]);
    const kept = [await lines("_trail"), await api.all("/v1/erasures", "erasures"), server.telemetry.lines];
    kept.push(await api.all("/v1/sessions/text/leaves", "leaves"));
    expect(JSON.stringify(kept)).toContain("Request 15");
    expect(JSON.stringify(kept)).not.toMatch(/quux/i);
  });

  it("is said to stay where no erasure reaches it", async () => {
    await api.append("ids", message("acct-90210", "x"));
    await api.send("PUT", "/v1/sessions/ids/hold", { reason: "acct-90210" });
    const found = (await search("acct-90210")).events.map(({ sessionId, erasable, stays }) => [
      sessionId,
      erasable,
      stays,
    ]);
    expect(found.sort()).toEqual([
      ["_trail", false, true],
      ["ids", true, true],
    ]);
  });
});
