/** At a release: `npx tsx test/compatibility/record-release.ts` adds its data folder and API to the fixtures. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hourMs } from "@trajectory/core";
import { version } from "../../package.json";
import { message, messages } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { movableClock, removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

const folder = join(import.meta.dirname, "fixtures", version);
// It fails if the release has its fixture already.
mkdirSync(folder);

const data = await temporaryFolder();
const clock = movableClock();
// Its story ends before now, so that nothing in it is dated in the future.
clock.advance(-3 * hourMs);
const server = await startTestServer({
  data,
  clock,
  auth: true,
  config: { storage: { rotation: { max_size_mb: 0.02 } } },
});
const { api } = server;
const agent = await server.as("agent", "agent");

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
await api.send("PUT", "/v1/sessions/fork/hold");
clock.advance(2 * hourMs);
for (const job of ["lifecycle", "lifecycle"]) await api.runJob(job);
await agent.append("large", message("noise", randomBytes(200).toString("hex").repeat(300)));
await api.runJob("export");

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

const save = (name: string, value: unknown) =>
  writeFileSync(join(folder, name), `${JSON.stringify(value, null, 1)}\n`);
save("expected.json", { verifierKey: await run("ledger key"), agentKey: agent.key, sessions });
save("openapi.json", (await api.get("/openapi.json")).body);
await server.close();
// LevelDB's own text log names the folder that it was in.
execFileSync("tar", ["-czf", join(folder, "data.tar.gz"), "--exclude=LOG*", "-C", data, "."]);
await removeFolder(data);
