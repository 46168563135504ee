import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ConfigInput, resolveConfig } from "@trajectory/core/config";
import { type ServerOptions, startServer } from "@trajectory/local";
import { apiClient } from "./api.ts";

/** `.ci/run` sets these to run the same suites on moto and MinIO. */
export const externalStorage = {
  dynamodbUrl: process.env.TRAJECTORY_TEST_DYNAMODB_URL,
  s3Url: process.env.TRAJECTORY_TEST_S3_URL,
};

export const temporaryFolder = () => mkdtemp(join(tmpdir(), "trajectory-test-"));

export const removeFolder = (folder: string) => rm(folder, { recursive: true, force: true, maxRetries: 3 });

export function recordingTelemetry() {
  const lines: { level: string; message: string; [field: string]: unknown }[] = [];
  const at = (level: string) => (message: string, fields?: object) =>
    void lines.push({ ...fields, level, message });
  const alarms = () => lines.filter(({ level }) => level === "alarm").map(({ message }) => message);
  return { lines, alarms, info: at("info"), error: at("error"), alarm: at("alarm") };
}

/** A clock that runs with the real one, and can be put forward. */
export function movableClock() {
  let aheadMs = 0;
  return {
    now: () => Date.now() + aheadMs,
    sleep: (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms)),
    advance(ms: number) {
      aheadMs += ms;
    },
  };
}

export type TestServerOptions = Partial<Omit<ServerOptions, "config">> & { config?: ConfigInput };

/** The local server in this process, on a free loopback port and a temporary folder, with no timers. */
export async function startTestServer(options: TestServerOptions = {}) {
  const data = options.data ?? (await temporaryFolder());
  const telemetry = recordingTelemetry();
  const namePrefix =
    options.namePrefix ?? (options.data ? "trajectory" : `test-${randomBytes(4).toString("hex")}`);
  const viewerFolder = join(import.meta.dirname, "../../dist/viewer");
  const defaults = { ...externalStorage, port: 0, auth: false, timers: false, telemetry, viewerFolder };
  const server = await startServer({
    ...defaults,
    ...options,
    data,
    namePrefix,
    config: resolveConfig(options.config),
  });
  const api = apiClient(server.url, server.adminKey);
  return {
    ...server,
    data,
    namePrefix,
    telemetry,
    /** A client with the admin key, which acts as `local` on a server without auth. */
    api,
    /** A client with a new key. */
    async as(name: string, role: string, projects?: string[]) {
      const { body } = await api.post("/v1/keys", { name, role, projects });
      return { ...apiClient(server.url, body.key), key: body.key as string, keyId: body.id as string };
    },
    async close() {
      await server.close();
      if (!options.data) await removeFolder(data);
    },
  };
}

export type TestServer = Awaited<ReturnType<typeof startTestServer>>;
