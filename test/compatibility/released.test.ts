import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { hashOfLines, message } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, startTestServer, type TestServer, temporaryFolder } from "../support/server.ts";
import { breaksBetween } from "./breaks.ts";

// Each folder was written by record-release.ts at the release that it is named for, and is never changed.
// 0.1.0-before-rollups has sessions with no roll-ups and no entries in the indexes by owner and project.
const fixtures = join(import.meta.dirname, "fixtures");

describe.each(readdirSync(fixtures))("what release %s left", (release) => {
  const read = (name: string) => JSON.parse(readFileSync(join(fixtures, release, name), "utf8"));
  const { sessions, verifierKey, agentKey, answers, storedExport } = read("expected.json");
  let data: string;
  let server: TestServer;
  beforeAll(async () => {
    data = await temporaryFolder();
    execFileSync("tar", ["-xzf", join(fixtures, release, "data.tar.gz"), "-C", data]);
    // Archiving by age would make the answers depend on the day that the test is run.
    const config = { storage: { archive: { enabled: false } } };
    server = await startTestServer({ data, config, auth: true, dynamodbUrl: undefined, s3Url: undefined });
  });
  afterAll(async () => {
    await server.close();
    await removeFolder(data);
  });
  const verify = (...args: string[]) =>
    runCommand(["verify", ...args, "--verifier-key", verifierKey], {
      cwd: data,
      env: { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: server.adminKey },
    });

  it("opens whole", async () => {
    const { api } = server;
    const listed = await api.all("/v1/sessions?sort=created", "sessions");
    expect(listed).toMatchObject(sessions.map(({ session }) => session));
    for (const { session, state } of sessions) {
      expect(hashOfLines((await api.get(`/v1/sessions/${session.id}/export?format=jsonl`)).text)).toBe(
        session.head.hash,
      );
      expect((await api.get(`/v1/sessions/${session.id}/state`)).body).toMatchObject(state);
    }
    expect((await api.get("/v1/sessions/purged")).status).toBe(410);
    expect((await api.get("/v1/me", { headers: { authorization: `Bearer ${agentKey}` } })).body.actor).toBe(
      "key:agent",
    );
  });

  it.runIf(answers)(
    "has its statistics, waiting requests and snapshots, also after maintenance",
    async () => {
      for (const job of [undefined, "lifecycle"]) {
        if (job) expect((await server.api.runJob(job)).status).toBe(200);
        for (const [path, answer] of Object.entries(answers))
          expect((await server.api.get(path)).body, path).toMatchObject(answer);
      }
    },
  );

  it.runIf(storedExport)("serves its stored export", async () => {
    const files = {};
    for (const { path, url } of (await server.api.get(`/v1/exports/${storedExport.id}`)).body.files)
      files[path] = (await server.api.get(url)).text;
    expect(files).toEqual(storedExport.files);
  });

  it("knows its ids, takes appends, and verifies with its downloads", async () => {
    for (const id of ["archived", "rotated"]) {
      expect((await server.api.append(id, [message("e2"), message("new")])).body.events).toMatchObject([
        { seq: 3, duplicate: true },
        { duplicate: false },
      ]);
    }
    expect((await server.api.runJob("seal")).body.broken).toEqual([]);
    for (const args of [["--state", "state.json"], ["downloads/fork"], ["downloads/bundle"]])
      expect(await verify(...args)).toMatchObject({ code: 0 });
    expect(server.telemetry.alarms()).toEqual([]);
  });

  it("has an API that today's does not break", async () => {
    const current = (await server.api.get("/openapi.json")).body;
    expect(breaksBetween(read("openapi.json"), current)).toEqual([]);

    const { schemas } = current.components;
    delete current.paths["/v1/me"];
    delete schemas.Head.properties.hash;
    schemas.NewEvent.properties.type.enum.pop();
    current.paths["/v1/sessions"].get.parameters[0].required = true;
    const found = breaksBetween(read("openapi.json"), current).join("\n");
    for (const broken of [
      "/v1/me is gone",
      "head.hash is gone",
      "type has other values",
      "parameters requires other members",
    ])
      expect(found).toContain(broken);
  });
});
