import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { secondMs, TrajectoryError } from "@trajectory/core";
import { problemOf, problemReply, toResponse } from "@trajectory/functions/api";
import type { Downloads } from "./backends/downloads.ts";
import type { LocalStream } from "./stream.ts";

export type Fetch = (request: Request) => Response | Promise<Response>;

export interface FrontOptions {
  auth: boolean;
  downloads: Downloads;
  stream: LocalStream;
}

export const loopbackHosts = ["127.0.0.1", "localhost", "::1"];

const downloadsPath = "/downloads/";
/** The routes that answer from the catalog. */
const readsCatalog = /^\/v1\/(sessions|approvals|stats|clean|sessions\/[^/]+(\/snapshots)?)$/;
const settleMsMax = 3 * secondMs;

const refusal = (error: TrajectoryError): Response => toResponse(problemReply(problemOf(error)));

/** Wraps the app with what API Gateway and S3 do in the cloud: guarding the way in, and serving download links. */
export function createFront(app: Fetch, { auth, downloads, stream }: FrontOptions): Fetch {
  return async (request) => {
    const url = new URL(request.url);
    if (!auth && !isLocalRequest(request, url)) {
      const detail =
        "Without --auth this server answers only requests made to its own loopback address, and none from other sites.";
      return refusal(new TrajectoryError("forbidden", "foreign_request", detail));
    }
    if (request.method === "GET" && url.pathname.startsWith(downloadsPath))
      return download(downloads, url.pathname.slice(downloadsPath.length));
    // A local user expects a list to show what they have just done, so it waits briefly for pending projections.
    if (request.method === "GET" && readsCatalog.test(url.pathname)) {
      await Promise.race([stream.settled(), sleep(settleMsMax, undefined, { ref: false })]);
    }
    return app(request);
  };
}

/** Without auth, this check keeps out other sites' pages, including one whose host name resolves to 127.0.0.1. */
function isLocalRequest({ headers }: Request, url: URL): boolean {
  const host = (headers.get("host") ?? url.host).toLowerCase();
  const origin = headers.get("origin");
  return (
    loopbackHosts.includes(host.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1")) &&
    (origin === null || origin === `http://${host}`)
  );
}

async function download(downloads: Downloads, token: string): Promise<Response> {
  const file = await downloads.open(token);
  if (!file)
    return refusal(
      new TrajectoryError("not_found", "link_expired", "This link has expired. Ask for the file again."),
    );
  const headers = {
    "content-type": file.contentType,
    "content-length": String(file.size),
    "content-disposition": `attachment; filename="${file.filename}"`,
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
  };
  return new Response(Readable.toWeb(file.body) as ReadableStream, { headers });
}
