import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { apiClient } from "../../../test/support/api.ts";
import { startTestServer, type TestServer } from "../../../test/support/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ auth: true });
});
afterAll(() => server.close());

test("the page and all that it names are served without a credential, under a strict policy", async () => {
  const { get } = apiClient(server.url);
  const page = await get("/");
  expect(page.headers.get("cache-control")).toBe("no-cache");
  const policy = page.headers.get("content-security-policy");
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.* connect-src 'self';/);
  expect(policy).not.toMatch(/unsafe|\*|https?:/);

  const paths = page.text.match(/assets\/[^"]+/g);
  const files = await Promise.all(paths.map((path) => get(`/${path}`)));
  expect(files.map(({ headers }) => headers.get("content-type").split(";")[0])).toEqual([
    "image/svg+xml",
    "text/css",
    "text/javascript",
  ]);
  const script = files[2];
  expect(script.headers.get("cache-control")).toContain("immutable");
  expect(script.headers.get("content-encoding")).toBe("gzip");
  expect(gzipSync(script.bytes).length).toBeLessThan(150_000);
  const plain = await get(`/${paths[2]}`, { headers: { "accept-encoding": "identity" } });
  expect([plain.headers.get("content-encoding"), plain.text]).toEqual([null, script.text]);
});

test.each(["/assets/missing.js", "/assets/..%2F..%2F..%2Fpackage.json"])("%s is not found", async (path) => {
  expect((await apiClient(server.url).get(path)).body.code).toBe("file_not_found");
});
