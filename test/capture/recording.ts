import { mkdir, realpath, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { importFiles } from "@trajectory/cli/capture";
import { listInputs } from "@trajectory/importers";
import { DSHClient } from "@trajectory/sdk";
import { afterAll, beforeAll } from "vitest";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

/** An environment in which nothing finds the logs or the state of whoever runs the tests. */
export const homeAt = (home: string) => ({
  HOME: home,
  USERPROFILE: home,
  DSH_HOME: join(home, "dsh"),
  CODEX_HOME: join(home, "codex"),
  CLAUDE_CONFIG_DIR: join(home, "claude"),
  XDG_STATE_HOME: join(home, "state"),
  XDG_CONFIG_HOME: join(home, "config"),
});

/** A server and a folder for the tests of one file. */
export function recording(serverOptions = {}) {
  const scene = {
    server: undefined,
    client: undefined,
    folder: "",
    async write(name: string, content: string | Uint8Array) {
      const path = join(scene.folder, name);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content);
      return path;
    },
    async import(path: string, session?: string) {
      const outcomes = [];
      for await (const outcome of importFiles(
        await listInputs([path]),
        { client: scene.client },
        { session },
      )) {
        outcomes.push(outcome);
      }
      return outcomes;
    },
    events: (sessionId: string, type?: string) =>
      scene.client
        .session(sessionId)
        .getTrajectory()
        .then((events) => events.filter((event) => !type || event.type === type)),
    report: (sessionId: string) => scene.client.session(sessionId).getReport(),
    session: async (sessionId: string) => (await scene.server.api.get(`/v1/sessions/${sessionId}`)).body,
  };
  beforeAll(async () => {
    scene.server = await startTestServer(serverOptions);
    scene.client = new DSHClient({ baseUrl: scene.server.url, apiKey: scene.server.adminKey ?? "" });
    scene.folder = await realpath(await temporaryFolder());
  });
  afterAll(async () => {
    await scene.server.close();
    await removeFolder(scene.folder);
  });
  return scene;
}
