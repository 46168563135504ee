import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type ConfigInput, resolveConfig } from "@trajectory/core/config";
import { type LocalServer, startServer } from "@trajectory/local";

/** Runs `work` against a local server with no timers. `data` is its folder, which is removed afterwards. */
export async function withServer<T>(
  { auth = false, config }: { auth?: boolean; config?: ConfigInput },
  work: (server: LocalServer, data: string) => Promise<T>,
): Promise<T> {
  const data = await mkdtemp(join(tmpdir(), "trajectory-bench-"));
  const server = await startServer({
    data,
    port: 0,
    auth,
    timers: false,
    config: resolveConfig(config),
    telemetry: { info: () => undefined, error: console.error, alarm: console.error },
    viewerFolder: resolve("dist/viewer"),
  });
  try {
    return await work(server, data);
  } finally {
    await server.close();
    await rm(data, { recursive: true, force: true });
  }
}
