import type { Job, StoredFile } from "../../../packages/core/src/jobs/job.ts";
import { stringifyJson } from "../../../packages/core/src/json/exact.ts";
import { limits } from "../../../packages/core/src/limits.ts";
import type { Runtime } from "../../../packages/core/src/runtime.ts";
import { BufferedResponse } from "./buffered.ts";

/** Bodies hold what agents wrote, so a browser must neither keep them nor take them for a page. */
const guarded = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export function respond(body: string | Buffer, status: number, headers: Record<string, string>): Response {
  return new BufferedResponse(typeof body === "string" ? Buffer.from(body) : body, {
    status,
    headers: { ...guarded, ...headers },
  });
}

export function json(value: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return respond(stringifyJson(value), status, { "content-type": "application/json", ...headers });
}

/** A list, with the cursor for its next page. */
export function list(name: string, { items, next }: { items: readonly unknown[]; next?: string }): Response {
  return json({ [name]: items, nextCursor: encodeCursor(next) });
}

export function encodeCursor(place: string | number | undefined): string | null {
  return place === undefined ? null : Buffer.from(String(place)).toString("base64url");
}

export async function redirectToFile(
  { backends }: Runtime,
  { key, filename, contentType }: StoredFile,
): Promise<Response> {
  const location = await backends.exports.downloadUrl(key, {
    filename,
    contentType,
    expiresInSeconds: limits.downloadLinkSeconds,
  });
  return json({ location }, 303, { location });
}

/** 202: the work goes on in a job, whose result will be at `Location`. */
export function accepted({ id, kind, status }: Job): Response {
  return json({ id, kind, status }, 202, { location: `/v1/jobs/${id}/result`, "retry-after": "1" });
}
