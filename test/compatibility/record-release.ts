/** At a release: `npx tsx test/compatibility/record-release.ts` adds its data folder and API to the fixtures. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hourMs } from "@trajectory/core";
import { version } from "../../package.json";
import { march, recordTeam, runExport } from "../exports/team.ts";
import { message, messages } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { movableClock, removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

const folder = join(import.meta.dirname, "fixtures", version);
// This fails if the release has its fixture already, so that none is ever overwritten.
mkdirSync(folder);

const data = await temporaryFolder();
const clock = movableClock();
// The recording ends before the present, so that nothing in the fixture is dated in the future.
clock.advance(-3 * hourMs);
const server = await startTestServer({
  data,
  clock,
  auth: true,
  // The stored export must still be there when later releases are tested.
  config: {
    storage: { rotation: { max_size_mb: 0.02 } },
    exports: { keep_days: 3650 },
    rules: [{ name: "no-push", match: { command: "git push" }, action: "deny" }],
  },
});
const { api } = server;
const agent = await server.as("agent", "agent", ["default", "web"]);

for (const id of ["purged", "archived"])
  for (const from of [1, 71]) await agent.append(id, messages("e", 70, from));
await api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
await api.finish(await api.post("/v1/clean", { sessions: [{ id: "purged", seq: 141 }] }));
for (const from of [1, 51, 101, 151]) await agent.append("rotated", messages("e", 50, from));
await agent.post("/v1/sessions/rotated/fork", { afterEvent: "e20", id: "fork" });
await agent.append("fork", [
  message("away"),
  { type: "session.restored", data: { toEvent: "e10" } },
  { id: "ask", type: "tool.approval.requested" },
]);
await api.post("/v1/sessions/fork/approvals/ask", { decision: "allowed" });
for (const command of ["ls", "git push"])
  await agent.post("/v1/sessions/guarded/guard", {
    callId: command.slice(0, 2),
    tool: "Bash",
    params: { command },
  });
await agent.append("erased", messages("e", 3));
await agent.post("/v1/sessions/erased/fork", { afterEvent: "e2", id: "erased-fork" });
await api.post("/v1/erasures", {
  sessions: [{ sessionId: "erased", eventIds: ["e1"] }],
  reason: "Request 14",
});
await api.send("PUT", "/v1/sessions/fork/hold", { reason: "Case 2026-14" });

/** A turn with every kind of event that the statistics count, each in a different number. */
const turn = (name: string, timestamp: number) =>
  [
    { type: "user.message", data: { content: "Run the tests." } },
    ...["success", "success", "success", "error", "error"].flatMap((status, i) => [
      {
        id: `${name}-call-${i}`,
        type: "tool.call",
        data: {
          tool: "Bash",
          params: { command: `make test-${i}` },
          usage: { input_tokens: 1100, cache_read_tokens: 700, output_tokens: 13 },
        },
      },
      { type: "tool.result", data: { toolCallId: `${name}-call-${i}`, status, duration_ms: 40 } },
    ]),
    { type: "error.occurred", data: { message: "The model timed out." } },
  ].map((event) => ({ ...event, timestamp }));
const request = (id: string, live: boolean) => ({
  id,
  type: "tool.approval.requested",
  timestamp: march(4),
  data: { tool: "Bash", params: { command: `make ${id}` }, riskLevel: "high", live },
});
await recordTeam(server);
await agent.post("/v1/sessions/waiting/events?project=web", [
  request("release", true),
  ...turn("first", march(4)),
]);
await agent.append("waiting", [...turn("second", march(5)), request("deploy", false)]);
clock.advance(2 * hourMs);
for (const job of ["lifecycle", "lifecycle"]) await api.runJob(job);
await agent.append("large", message("noise", randomBytes(200).toString("hex").repeat(300)));
await api.runJob("export");
// These come after the last roll-up: one turn on a day that is rolled up, and one on a day that is not.
await agent.append("waiting", [...turn("late", march(4)), ...turn("third", march(6))]);
const stored = await runExport(server, { format: "csv", project: "web" });

const run = async (line: string) =>
  (
    await runCommand(line.split(" "), {
      cwd: data,
      env: { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: server.adminKey },
    })
  ).stdout.trim();
await run("session pull fork --output downloads");
await run("audit export --format bundle --output downloads/bundle");
const sessions = [];
for (const session of await api.all("/v1/sessions?sort=created", "sessions"))
  sessions.push({ session, state: (await api.get(`/v1/sessions/${session.id}/state`)).body });

// Later releases must give at least these answers. Each is keyed by the path that it answers.
const answers = {};
for (const path of [
  "/v1/stats",
  "/v1/stats?project=web",
  "/v1/stats?actor=key:agent&from=2026-03-04&to=2026-03-06",
  "/v1/approvals",
  "/v1/sessions?project=web&sort=created",
  "/v1/sessions?hold=true",
  "/v1/sessions/waiting/snapshots",
  "/v1/exports",
]) {
  const { status, body, text } = await api.get(path);
  if (status !== 200) throw new Error(`GET ${path}: ${text}`);
  answers[path] = body;
}
// A snapshot also holds the replay's working data, which a later release is free to change.
for (const { seq } of answers["/v1/sessions/waiting/snapshots"].snapshots) {
  const path = `/v1/sessions/waiting/snapshots/${seq}`;
  const { hash, state } = (await api.get(path)).body;
  answers[path] = { seq, hash, state: { counters: state.counters } };
}
const storedExport = { id: stored.view.id, files: stored.files };

const save = (name: string, value: unknown, without: string[] = []) =>
  writeFileSync(
    join(folder, name),
    `${JSON.stringify(value, (key, member) => (without.includes(key) ? undefined : member), 1)}\n`,
  );
// These follow the price table, which later releases update.
const pricedMembers = ["cost_usd", "unpriced_tokens", "unpriced_models", "prices_as_of"];
const verifierKey = await run("ledger key");
save("expected.json", { verifierKey, agentKey: agent.key, sessions, answers, storedExport }, pricedMembers);
save("openapi.json", (await api.get("/openapi.json")).body);
await server.close();
// LevelDB's own text log names the folder that it was in.
execFileSync("tar", ["-czf", join(folder, "data.tar.gz"), "--exclude=LOG*", "-C", data, "."]);
await removeFolder(data);
