import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import { installGate } from "./dynalite-gate.ts";
import { dynaliteOn } from "./dynalite-storage.ts";
import { lockFolder } from "./folder-lock.ts";
import { TableDatabase } from "./table-database.ts";
import { recoverTables } from "./table-recovery.ts";

export interface EmbeddedDynamoDb {
  url: string;
  close(): Promise<void>;
}

/**
 * Runs dynalite on the data folder's tables. It checks no credential, so any process on this machine that finds
 * its port can use it: it listens on loopback only, on a port of the system's choosing.
 */
export async function startDynalite(data: string, flush: boolean): Promise<EmbeddedDynamoDb> {
  const unlock = await lockFolder(data);
  let database: TableDatabase | undefined;
  async function release(): Promise<void> {
    await database?.close();
    await unlock();
  }
  try {
    database = await TableDatabase.open(data, flush);
    await recoverTables(database, data);
  } catch (error) {
    await release();
    throw error;
  }

  const server = dynaliteOn(database);
  // Closing idle connections would race with the client's reuse of them.
  server.keepAliveTimeout = 0;
  const gate = installGate(server, database);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      await gate.shut();
      const closed = promisify(server.close.bind(server))();
      // A client may have connected again while the gate waited.
      server.closeAllConnections();
      await closed;
      await release();
    },
  };
}
