/// <reference path="./dynalite.d.ts" />
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import type { RequestListener, Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import dynalite from "dynalite";
import dynaliteDb from "dynalite/db/index.js";
import { TrajectoryError } from "../../../core/src/errors.ts";
import { hasCode } from "./files.ts";
import { recoverTables } from "./table-recovery.ts";

export interface EmbeddedDynamoDb {
  url: string;
  close(): Promise<void>;
}

/**
 * Runs dynalite on the data folder's tables. It checks no credential, so any process on this machine that finds
 * its port can use it: it listens on loopback only, on a port of the system's choosing.
 */
export async function startDynalite(data: string): Promise<EmbeddedDynamoDb> {
  const unlock = await lockFolder(data);
  await closeIteratorsOnReturn();
  const path = join(data, "tables");
  // Found at a start, it shows that the last server did not close its tables.
  const openMark = join(data, "tables.open");
  if (existsSync(openMark)) await recoverTables(path);
  await writeFile(openMark, "");

  const server = dynalite({ path, createTableMs: 0 });
  // Closing idle connections would race with the client's reuse of them.
  server.keepAliveTimeout = 0;
  refuseBrowsers(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = promisify(server.close.bind(server))();
      server.closeAllConnections();
      await closed;
      await rm(openMark, { force: true });
      await unlock();
    },
  };
}

/**
 * dynalite ends a query's iterator by calling `return`, which Level's iterators lack. So none is ever closed,
 * and each keeps what LevelDB had in memory when it began. This gives all of them that method.
 */
async function closeIteratorsOnReturn(): Promise<void> {
  const { db } = dynaliteDb.create({});
  const sample = db.values();
  let base: object = sample;
  while (Object.getPrototypeOf(base) !== Object.prototype) base = Object.getPrototypeOf(base) as object;
  Object.assign(base, {
    return(this: typeof sample): Promise<void> {
      return this.close();
    },
  });
  await db.close();
}

/** dynalite allows every origin, so any page open in the user's browser could otherwise read the tables. */
function refuseBrowsers(server: Server): void {
  const [serve] = server.listeners("request") as RequestListener[];
  server.removeAllListeners("request").on("request", (request, response) => {
    if (request.headers.origin === undefined) serve?.(request, response);
    else response.writeHead(403).end();
  });
}

/** Node has no file locks, but an open LevelDB holds one, and the system lifts it however the process ends. */
async function lockFolder(data: string): Promise<() => Promise<void>> {
  const { db } = dynaliteDb.create({ path: join(data, "lock") });
  try {
    await db.open();
  } catch (error) {
    if (!(error instanceof Error && hasCode(error.cause, "LEVEL_LOCKED"))) throw error;
    const message = `The data folder ${data} is in use by another Trajectory server; stop that one, or pass another --data.`;
    throw new TrajectoryError("conflict", "data_folder_locked", message);
  }
  return () => db.close();
}
