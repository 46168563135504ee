import type { IncomingMessage, RequestListener, Server, ServerResponse } from "node:http";

export interface Gate {
  /** Lets no more requests in, drops every connection, and waits for the work that dynalite has begun. */
  shut(): Promise<void>;
}

/**
 * Stands between dynalite and its clients. dynalite closes its database as soon as its connections have gone, but
 * a request whose client has left is still being worked on, and its next step would throw where nothing can catch.
 */
export function installGate(server: Server): Gate {
  const [serve] = server.listeners("request") as [RequestListener];
  const working = new Set<Promise<void>>();
  let open = true;

  server.removeAllListeners("request").on("request", (request, response) => {
    if (!open) return void request.destroy();
    // dynalite allows every origin, so any page open in the user's browser could otherwise read the tables.
    if (request.headers.origin !== undefined) return void response.writeHead(403).end();
    const work = workOn(serve, request, response).then(() => void working.delete(work));
    working.add(work);
  });

  return {
    async shut() {
      open = false;
      server.closeAllConnections();
      await Promise.all(working);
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
    // dynalite's own listener throws, so a client that left in mid-request would end the process.
    request.removeAllListeners("error").once("close", () => {
      if (!request.readableEnded) resolve();
    });
  });
}
