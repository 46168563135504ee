/// <reference path="./dynalite.d.ts" />
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import dynalite from "dynalite";
import { installGate } from "./dynalite-gate.ts";
import { closeIteratorsOnReturn } from "./dynalite-iterators.ts";
import { lockFolder } from "./folder-lock.ts";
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
  const gate = installGate(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      await gate.shut();
      const closed = promisify(server.close.bind(server))();
      // Those that a client has opened again since.
      server.closeAllConnections();
      await closed;
      await rm(openMark, { force: true });
      await unlock();
    },
  };
}
