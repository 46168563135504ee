import { afterAll, expect, test } from "vitest";
import { apiClient, message } from "../../../test/support/api.ts";
import { startTestServer } from "../../../test/support/server.ts";
import { wordingOf } from "../src/api/wording.ts";

const server = await startTestServer({ auth: true });
const { api } = server;
await api.append("s", message("m"));
afterAll(() => server.close());

const key = { name: "k", role: "agent" };

// Each is the server's real answer, so a message that is reworded there cannot slip past its rewrite here.
test.each([
  [() => api.get("/v1/sessions/gone"), /^There is no session gone that you may read\.$/],
  [() => api.get("/v1/sessions/s/events/gone"), /^Session s has no event gone\.$/],
  [() => api.get("/v1/nothing"), /^The server does not offer this/],
  [() => api.get("/v1/sessions?cursor=x"), /Reload the page/],
  [() => api.get("/v1/search?regex=("), /^“Regular expression”: /],
  [() => api.get("/v1/search?q=a&period=soon"), /^“Period”: "soon"/],
  [() => api.get("/v1/search?q=a&period=2024-05-06T10:00Z"), /^“Period”: That is a moment\. Name a day/],
  [() => api.post("/v1/keys", { role: "agent" }), /^“Name”: this cannot be empty/],
  [
    () => api.post("/v1/keys", { ...key, projects: ["x".repeat(999)] }),
    /^“Projects”: at most \d+ characters/,
  ],
  [() => api.post("/v1/keys", { ...key, expiresAt: 1e12 }), /^“Expires” must be a day after today\.$/],
  [
    () => api.post("/v1/exports", { format: "csv", type: "nonsense" }),
    /^“Event types” must be among .*user\.message/,
  ],
  [
    () => api.post("/v1/exports", { format: "csv", from: "2024-05-06", to: "2024-05-06" }),
    /^“Until” must be/,
  ],
  [() => api.send("DELETE", "/v1/keys/0123456789abcdef"), /^There is no key \w+\.$/],
  [() => apiClient(server.url, "traj_wrong").get("/v1/me"), /^This key is not known here\.$/],
  [
    async () => apiClient(server.url, (await server.as("m", "member")).key).get("/v1/keys"),
    /That takes the role admin/,
  ],
])("%s is worded for the page", async (ask, expected) => {
  const { status, body } = await ask();
  const wording = wordingOf(status, body);
  expect(wording).toMatch(expected);
  expect(wording).not.toMatch(/`\w|\/v1\/|In the (query|body)|credential|TRAJECTORY_/);
});

test("a problem of an unknown kind keeps its cause and loses its advice to programmers", () => {
  const detail = "The shelf is full. Send the shelf parameter to POST /v1/shelves. Ask an admin.";
  expect(wordingOf(409, { code: "constructor", detail })).toBe("The shelf is full. Ask an admin.");
  expect(wordingOf(502, {})).toMatch(/status 502.*check whether it was done/);
});
