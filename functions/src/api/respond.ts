import { limits, stringifyJson } from "@trajectory/core";
import type { Job, StoredFile } from "@trajectory/core/jobs";
import type { Runtime } from "@trajectory/core/runtime";

/** A route's answer as plain data, which dispatch and the OTLP routes can still read and rewrite. */
export interface Reply {
  status: number;
  /** Their names are in lower case. */
  headers: Record<string, string>;
  body: Buffer | string;
}

export function toResponse({ body, ...init }: Reply): Response {
  // A Buffer's type allows for shared memory, which a Response does not take and no reply is in.
  return new Response(body as Buffer<ArrayBuffer> | string, init);
}

export function respond(
  body: string | Buffer | Buffer[],
  status: number,
  headers: Record<string, string>,
): Reply {
  return {
    status,
    // Bodies hold what agents wrote, so a browser must neither keep them nor take them for a page.
    headers: { "cache-control": "no-store", "x-content-type-options": "nosniff", ...headers },
    body: Array.isArray(body) ? Buffer.concat(body) : body,
  };
}

export function json(value: unknown, status = 200, headers: Record<string, string> = {}): Reply {
  return respond(stringifyJson(value), status, { "content-type": "application/json", ...headers });
}

/** A list, with the cursor for its next page. */
export function list(name: string, { items, next }: { items: readonly unknown[]; next?: string }): Reply {
  return json({ [name]: items, nextCursor: encodeCursor(next) });
}

export function encodeCursor(place: string | number | undefined): string | null {
  return place === undefined ? null : Buffer.from(String(place)).toString("base64url");
}

export async function redirectToFile(
  { backends }: Runtime,
  { key, filename, contentType }: StoredFile,
): Promise<Reply> {
  const location = await backends.exports.downloadUrl(key, {
    filename,
    contentType,
    expiresInSeconds: limits.downloadLinkSeconds,
  });
  return json({ location }, 303, { location });
}

/** 202: the work goes on in a job, whose result will be at `Location`. */
export function accepted({ id, kind, status }: Job): Reply {
  return json({ id, kind, status }, 202, { location: `/v1/jobs/${id}/result`, "retry-after": "1" });
}
