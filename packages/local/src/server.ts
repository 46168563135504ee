import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { errorFields, limits, messageOf, secondMs, TrajectoryError } from "@trajectory/core";
import { settingsRecorder } from "@trajectory/core/access";
import type { AppOptions } from "@trajectory/functions/api";
import { createApp } from "@trajectory/functions/api";
import { createWebhookHandler } from "@trajectory/functions/tasks";
import { ensureAdminKey } from "./admin-key.ts";
import { expireExports } from "./backends/expiry.ts";
import { hasCode } from "./backends/files.ts";
import { recordDemo } from "./demo.ts";
import { createFront, loopbackHosts } from "./front.ts";
import { type LocalService, openService, type ServiceOptions } from "./service.ts";
import { startTimers } from "./timers.ts";
import { checkWebhooks, localWebhookHost } from "./webhooks.ts";

export interface ServerOptions extends ServiceOptions, AppOptions {
  /** 0 takes any free port. */
  port: number;
  /** A host other than loopback needs `auth`. */
  host?: string;
  /** False leaves the scheduled jobs to whoever runs them by hand. */
  timers?: boolean;
  /** Records an example session if the store is empty. */
  demo?: boolean;
}

export interface LocalServer extends LocalService {
  url: string;
  /** With `auth`: the key in DATA/admin.key. */
  adminKey?: string;
  hasDemo: boolean;
}

/** When the server closes, requests under way get this long to finish. */
const graceMs = 2 * secondMs;

export async function startServer(options: ServerOptions): Promise<LocalServer> {
  const { auth, host = "127.0.0.1" } = options;
  if (!auth && !loopbackHosts.includes(host)) {
    throw new TrajectoryError(
      "invalid",
      "auth_required",
      `Listening on ${host} needs --auth: without it anyone who can connect is an admin.`,
    );
  }
  await checkWebhooks(options.config);
  const service = await openService(options);
  const { runtime, worker, stream } = service;
  const recordSettings = settingsRecorder(runtime);
  let adminKey: string | undefined;
  let hasDemo: boolean;
  let http: Server;
  try {
    await recordSettings();
    adminKey = auth ? await ensureAdminKey(runtime, options.data) : undefined;
    const fetch = createFront(createApp(runtime, options).fetch, { ...service, auth });
    // The demo is recorded before the port opens, so that the first visitor already finds it.
    hasDemo = options.demo ? await recordDemo(runtime, fetch, adminKey) : false;
    http = await listen(
      createAdaptorServer({ fetch, overrideGlobalObjects: false }) as Server,
      host,
      options.port,
    );
  } catch (error) {
    await service.close();
    throw error;
  }

  const timers =
    options.timers === false
      ? undefined
      : startTimers(runtime.config, async (job) => {
          // In case the disk was full at the start.
          await recordSettings();
          await stream.settled();
          if (job === "lifecycle") {
            // Erasures and deadlines depend on that job, so a download that cannot be deleted must not hold it up.
            await expireExports(runtime.backends, runtime.config.exports.keep_days).catch((error: unknown) =>
              runtime.backends.telemetry.error("exports not expired", errorFields(error)),
            );
          }
          await worker.runScheduled(job, runtime.backends.clock.now() + limits.jobMsMax);
        });

  async function close(): Promise<void> {
    const forceClose = setTimeout(() => http.closeAllConnections(), graceMs);
    await new Promise((resolve) => http.close(resolve));
    clearTimeout(forceClose);
    await timers?.stop();
    await service.close();
  }
  const { port } = http.address() as AddressInfo;
  const url = `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
  // Messages link to the viewer, so they wait until the port is known.
  service.queue.start({ notify: createWebhookHandler(runtime, { ...localWebhookHost, url }) });
  return { ...service, adminKey, hasDemo, url, close };
}

async function listen(http: Server, host: string, port: number): Promise<Server> {
  // This is longer than clients keep an idle connection, so that the server never closes one as a request is sent on it.
  http.keepAliveTimeout = 65 * secondMs;
  try {
    await once(http.listen(port, host), "listening");
    return http;
  } catch (cause) {
    const message = hasCode(cause, "EADDRINUSE")
      ? `Port ${port} is already in use: stop the program that has it, or choose another with --port.`
      : `Cannot listen on ${host} port ${port}: ${messageOf(cause)}.`;
    throw new TrajectoryError("unavailable", "cannot_listen", message, {}, { cause });
  }
}
