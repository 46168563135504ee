import { asObject, parseJson } from "@trajectory/core";
import { type Query, withQuery } from "../address.ts";
import { viewerLimits } from "../limits.ts";
import { credential, identityChanges } from "./credential.ts";
import { Problem } from "./problem.ts";
import { renewIfDue } from "./renewal.ts";

export interface Call {
  method?: "GET" | "POST" | "PUT" | "DELETE";
  query?: Query;
  body?: object;
  signal?: AbortSignal;
  /** Sent in place of the kept credential, to try it. */
  bearer?: string;
}

export const mePath = "/v1/me";

export function sessionPath(id: string, rest = ""): string {
  return `/v1/sessions/${encodeURIComponent(id)}${rest}`;
}

export function eventPath(sessionId: string, eventId: string): string {
  return sessionPath(sessionId, `/events/${encodeURIComponent(eventId)}`);
}

/** The server's own paths are taken from the page's folder, so that a proxy may mount it anywhere. */
function resolve(link: string): URL {
  return new URL(link.replace(/^\//, "./"), location.href);
}

export function pause(ms: number): Promise<void> {
  return new Promise((done) => setTimeout(done, ms));
}

async function send(path: string, { method, query, body, signal, bearer }: Call): Promise<Response> {
  await renewIfDue();
  const token = bearer ?? credential.value?.bearer;
  // A page cannot read a 303, and must not follow one to S3 with its credential.
  const headers = new Headers({ prefer: "location" });
  if (token) headers.set("authorization", `Bearer ${token}`);
  if (body) headers.set("content-type", "application/json");
  const request = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(resolve(withQuery(path, query)), request).catch(() => {
    throw new Problem(0, { detail: "The server cannot be reached. Check the connection and try again." });
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== mePath) identityChanges.set(identityChanges.value + 1);
  // A gateway's own errors are not problems, and may not be JSON.
  throw new Problem(response.status, asObject(await response.json().catch(() => ({}))));
}

/** The answer's text. Work that became a job is waited for. */
export async function askText(path: string, call: Call = {}): Promise<string> {
  let response = await send(path, call);
  while (response.status === 202) {
    await pause(viewerLimits.jobPollMs);
    response = await send(response.headers.get("location") ?? path, { signal: call.signal });
  }
  return response.text();
}

export async function ask<T>(path: string, call?: Call): Promise<T> {
  return parseJson(await askText(path, call)) as T;
}

/** Starts a job without waiting for it. */
export async function start(path: string, body: object): Promise<void> {
  await send(path, { method: "POST", body });
}

/** Has the browser save a short-lived link's file, which never passes through the page's memory. */
export function saveLink(link: string, filename = ""): void {
  Object.assign(document.createElement("a"), { href: resolve(link).href, download: filename }).click();
}

/** A stored file's JSON, if it is on this server. The page may not read from another origin. */
export async function readLink<T>(link: string, signal: AbortSignal): Promise<T | undefined> {
  if (resolve(link).origin !== location.origin) return undefined;
  return ask<T>(link, { signal });
}
