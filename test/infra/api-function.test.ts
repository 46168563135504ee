import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type Deployment, deploy } from "./cloud/deployment.ts";
import { gateway } from "./cloud/gateway.ts";

let cloud: Deployment;
let admin: ReturnType<typeof gateway>;
let key: string;

beforeAll(async () => {
  cloud = await deploy();
  ({ key } = await cloud.functions["admin-key"].invoke({}));
  admin = gateway(cloud, key);
});
afterAll(() => cloud.close());

const message = (content: string) => ({ type: "user.message", data: { content } });
const contentsOf = async (target: string) =>
  (await admin.json("GET", target)).events.map(({ data }) => data.content);

it("answers without a credential only for health, the OpenAPI document and the viewer", async () => {
  const statusOf = async (path) => (await gateway(cloud).send("GET", path)).status;
  expect(await Promise.all(["/health", "/openapi.json", "/v1/sessions", "/v1/me"].map(statusOf))).toEqual([
    200, 200, 401, 401,
  ]);
  expect(await admin.json("GET", "/v1/me")).toMatchObject({ actor: "key:admin", role: "admin" });
});

it("serves the viewer's page and script from its own bundle", async () => {
  const page = await (await gateway(cloud).follow("GET", "/")).text();
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(page);
  const response = await gateway(cloud).follow("GET", new URL(script, "https://trajectory.example").pathname);
  expect(response.headers.get("content-type")).toContain("javascript");
});

it("takes a gzip body as base64, and refuses one that came as text, is cut short or inflates past the limit", async () => {
  const post = (body, type = "application/octet-stream") =>
    admin.send("POST", "/v1/sessions/gzip/events", {
      body,
      headers: { "content-type": type, "content-encoding": "gzip" },
    });
  const body = gzipSync(JSON.stringify(message("ação")));
  expect((await post(body)).status).toBe(200);
  expect(await (await post(body, "application/json")).json()).toMatchObject({ code: "invalid_gzip" });
  expect((await post(body.subarray(0, -9))).status).toBe(400);
  expect((await post(gzipSync(Buffer.alloc(17 * 1024 * 1024, " ")))).status).toBe(413);
  expect(await contentsOf("/v1/sessions/gzip/events?type=user.message")).toEqual(["ação"]);
});

it("takes a text body with a byte-order mark, and counts its limit in bytes", async () => {
  const post = (body) => admin.send("POST", "/v1/sessions/text/events", { body });
  expect((await post(`\ufeff${JSON.stringify(message("ação"))}\r\n`)).status).toBe(200);
  const tooLarge = await post(JSON.stringify([1, 2].map(() => message("測".repeat(750_000)))));
  expect(await tooLarge.json()).toMatchObject({ status: 413, code: "request_too_large" });
  expect(await contentsOf("/v1/sessions/text/events?type=user.message")).toEqual(["ação"]);
});

it("answers HEAD without a body, and an unknown route or method with a problem", async () => {
  const head = await admin.send("HEAD", "/v1/me");
  expect([head.status, head.headers.get("content-type"), await head.text()]).toEqual([
    200,
    "application/json",
    "",
  ]);
  for (const [method, path] of [
    ["GET", "/v1/nothing"],
    ["PATCH", "/v1/sessions/a/events"],
  ])
    expect(await (await admin.send(method, path)).json()).toMatchObject({
      status: 404,
      code: "route_not_found",
    });
});

it("gives CSV with one byte-order mark, and a row for a message of several lines", async () => {
  const content = 'こんにちは, "ação"\nsecond line';
  await admin.json("POST", "/v1/sessions/csv/events", message(content));
  const bytes = Buffer.from(
    await (await admin.follow("GET", "/v1/sessions/csv/export?format=csv")).arrayBuffer(),
  );
  expect([bytes.indexOf("\ufeff"), bytes.lastIndexOf("\ufeff")]).toEqual([0, 0]);
  const [, , row, ...more] = parse(bytes, { bom: true });
  expect([row.includes(content), more]).toEqual([true, []]);
});

it("fits full pages in Lambda's response, even of text that escaping would double", async () => {
  const contents = [1_990_000, ...Array(5).fill(540_000)].map((count) => '"'.repeat(count));
  for (const content of contents) {
    const request = { body: message(content), headers: { "content-type": "application/x-ndjson" } };
    expect((await admin.send("POST", "/v1/sessions/quotes/events", request)).status).toBe(200);
  }
  const pages = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await admin.json("GET", `/v1/sessions/quotes/events?type=user.message&cursor=${cursor}`);
    pages.push(page.events.map(({ data }) => data.content));
    cursor = page.nextCursor;
  }
  expect(pages.map((page) => page.length)).toEqual([1, 4, 1]);
  expect(pages.flat().every((content, n) => content === contents[n])).toBe(true);
});

it("sends an export that is too large for Lambda through S3, in parts", async () => {
  const contents = [1, 2, 3].map(() => randomBytes(1_600_000).toString("hex"));
  for (const content of contents) await admin.json("POST", "/v1/sessions/large/events", message(content));
  expect((await admin.send("GET", "/v1/sessions/large/export?format=json")).status).toBe(303);
  const events = await admin.json("GET", "/v1/sessions/large/export?format=json");
  expect(events.slice(1).map(({ data }, n) => data.content === contents[n])).toEqual([true, true, true]);
});

it.each(["ci/run#7", "a b", "..", "a?b", "100%"])("stores nothing under the session id %j", async (id) => {
  await cloud.settle();
  const before = cloud.calls.length;
  const response = await admin.send("POST", `/v1/sessions/${encodeURIComponent(id)}/events`, {
    body: message("x"),
  });
  expect([400, 404]).toContain(response.status);
  expect(cloud.calls.slice(before).filter(({ action }) => action.includes("Put"))).toEqual([]);
});

it("takes no id that ends in a space for the id without it", async () => {
  await admin.json("POST", "/v1/sessions/spaced/events", message("x"));
  expect((await admin.send("GET", "/v1/sessions/spaced%20")).status).toBe(400);
});

it("passes a search on exactly, and bears with odd headers and a GET with a body", async () => {
  await admin.json("POST", "/v1/sessions/odd/events", [message("a&b=c+d%"), message("a&b=c d%")]);
  expect(await contentsOf(`/v1/sessions/odd/events?q=${encodeURIComponent("a&b=c+d%")}`)).toEqual([
    "a&b=c+d%",
  ]);
  expect((await admin.send("GET", "/v1/me", { headers: { "x-city": "Łódź" }, body: "{}" })).status).toBe(200);
  expect((await admin.send("GET", "/v1/me", { headers: { authorization: "Bearer Łódź" } })).status).toBe(401);
});

it("searches every session within its own rights, from page to page", async () => {
  await admin.json("POST", "/v1/sessions/found/events", [message("Zanzibar 1"), message("Zanzibar 2")]);
  const { nextCursor } = await admin.json("GET", "/v1/search?q=zanzibar&limit=1");
  expect(await admin.json("GET", `/v1/search?q=zanzibar&cursor=${nextCursor}`)).toMatchObject({
    hits: [{ sessionId: "found", excerpt: "Zanzibar 2" }],
    complete: true,
  });
});

it("answers 503 when storage refuses it, and logs why", async () => {
  const outage = ({ caller, leadingKey }) => caller === "api" && leadingKey === "refused";
  cloud.outages.add(outage);
  const response = await admin.send("POST", "/v1/sessions/refused/events", { body: message("x") });
  cloud.outages.delete(outage);
  expect([response.status, response.headers.has("retry-after")]).toEqual([503, true]);
  await expect.poll(() => cloud.logs.join("\n")).toContain("storage_access_denied");
});

it("logs lines of JSON that hold no content, search or key", async () => {
  await admin.json("POST", "/v1/sessions/private/events", message("a private matter"));
  await admin.json("GET", "/v1/sessions/private/events?q=matter");
  await expect
    .poll(() => cloud.logs.map((line) => JSON.parse(line)).filter(({ id }) => id === "private"))
    .toHaveLength(2);
  expect(cloud.logs.filter((line) => line.includes("matter") || line.includes(key))).toEqual([]);
});
