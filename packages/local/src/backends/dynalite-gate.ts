import type { IncomingMessage, RequestListener, Server, ServerResponse } from "node:http";
import type { TableDatabase } from "./table-database.ts";

export interface Gate {
  /** Lets no more requests in, drops every connection, and waits for the work that dynalite has begun. */
  shut(): Promise<void>;
}

const readOperation = /\.(GetItem|BatchGetItem|Query|Scan|Describe\w+|List\w+)$/;

/**
 * Admits requests to dynalite and tracks them, so that the database is closed or reopened only when none is being
 * worked on. dynalite goes on with a request whose client has left, so counting connections would not do.
 */
export function installGate(server: Server, database: TableDatabase): Gate {
  const [serve] = server.listeners("request") as [RequestListener];
  const working = new Set<Promise<void>>();
  let recovering: Promise<void> | undefined;
  let open = true;

  async function recover(): Promise<void> {
    if (await database.hasRoomToReopen()) {
      await Promise.all(working);
      await database.reopen();
    }
    recovering = undefined;
  }

  server.removeAllListeners("request").on("request", async (request, response) => {
    // dynalite allows every origin, so any page open in the user's browser could otherwise read the tables.
    if (request.headers.origin !== undefined) return void response.writeHead(403).end();
    const onlyReads = readOperation.test(String(request.headers["x-amz-target"]));
    if (open && !(onlyReads ? database.canRead : database.canWrite)) recovering ??= recover();
    if (recovering) await recovering;
    if (!open || request.destroyed) return void request.destroy();
    const work = workOn(serve, request, response).then(() => void working.delete(work));
    working.add(work);
  });

  return {
    async shut() {
      open = false;
      server.closeAllConnections();
      await Promise.all([...working, recovering]);
    },
  };
}

/** Resolves when dynalite has answered, or can no longer get the whole request. */
function workOn(serve: RequestListener, request: IncomingMessage, response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    // A response whose connection has gone emits nothing when it is ended.
    response.end = new Proxy(response.end, {
      apply(end, self, args) {
        resolve();
        return Reflect.apply(end, self, args);
      },
    });
    serve(request, response);
    // dynalite's own error listener throws, so a client that left in mid-request would end the process.
    request.removeAllListeners("error").once("close", () => {
      if (!request.readableEnded) resolve();
    });
  });
}
