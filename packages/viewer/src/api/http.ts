import { asObject, type JsonObject, parseJson, pollDelayMs } from "@trajectory/core";
import { type Query, withQuery } from "../address.ts";
import { Store } from "../store.ts";
import { credential, doubtIdentity, signInOf } from "./credential.ts";
import { Problem, refusesCaller } from "./problem.ts";
import { renew, renewIfDue } from "./renewal.ts";

export interface Call {
  query?: Query;
  signal?: AbortSignal;
  /** Sent in place of the kept credential, to try it. */
  bearer?: string;
}

export interface Write {
  method: "POST" | "PUT" | "DELETE";
  body?: object;
}

/** Counts what this page has changed on the server, so that whatever shows it can poll at once. */
export const writesMade = new Store(0);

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

function fetchWith(
  token: string | undefined,
  path: string,
  { method, query, body, signal }: Call & Partial<Write>,
): Promise<Response> {
  // Links to files are asked for as JSON, because a page cannot read a 303 and must not take its credential to S3.
  const headers = new Headers({ prefer: "location" });
  if (token) headers.set("authorization", `Bearer ${token}`);
  if (body) headers.set("content-type", "application/json");
  const request = { method, headers, signal, body: body && JSON.stringify(body) };
  return fetch(resolve(withQuery(path, query)), request).catch(() => {
    throw new Problem(0, { detail: "The server cannot be reached. Check the connection and try again." });
  });
}

/** Sends a request as the person who was signed in when it was made, renewing their token if need be. */
async function fetchSignedIn(path: string, call: Call & Partial<Write>): Promise<Response> {
  const signIn = signInOf(credential.value);
  const attempt = (): Promise<Response> => {
    if (signInOf(credential.value) === signIn) return fetchWith(credential.value?.bearer, path, call);
    throw new Problem(0, { detail: "The sign-in has changed, so this was not sent." });
  };
  const early = await renewIfDue();
  const sent = credential.value;
  const response = await attempt();
  if (response.status !== 401) return response;
  // A token can be refused before it is due, when this machine's clock is behind.
  const outcome = early ?? (await renew(sent));
  if (outcome === "failed") {
    const detail =
      "Your sign-in could not be renewed, because the identity provider gave no usable answer. Try again.";
    throw new Problem(0, { detail });
  }
  return outcome === "renewed" && !early ? attempt() : response;
}

async function send(path: string, call: Call & Partial<Write>): Promise<Response> {
  const response = await (call.bearer ? fetchWith(call.bearer, path, call) : fetchSignedIn(path, call));
  if (response.ok) return response;
  // A gateway's own errors are not problem documents, and may not be JSON.
  const problem = new Problem(response.status, asObject(await response.json().catch(() => ({}))));
  if (refusesCaller(problem) && path !== mePath) doubtIdentity();
  throw problem;
}

/** The text of an answer. If the work became a job, this waits for its result. */
async function resultText(first: Response, signal?: AbortSignal): Promise<string> {
  const startedAt = performance.now();
  let response = first;
  while (response.status === 202) {
    await new Promise((done) => setTimeout(done, pollDelayMs(performance.now() - startedAt)));
    while (document.hidden && !signal?.aborted)
      await new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));
    response = await send(response.headers.get("location") ?? response.url, { signal });
  }
  return response.text();
}

export async function askText(path: string, call: Call = {}): Promise<string> {
  return resultText(await send(path, call), call.signal);
}

export async function ask<T>(path: string, call?: Call): Promise<T> {
  return parseJson(await askText(path, call)) as T;
}

/** A proxy can answer with success to a request that it never passed on, and the page must not say "done" then. */
function unacknowledged(): Problem {
  const detail =
    "The answer does not say that this was done, so it may not have been. Check any proxy in front of the server.";
  return new Problem(0, { detail });
}

/** Changes something on the server. It fails unless `accepts` finds that very change in the answer. */
export async function write<T>(
  path: string,
  request: Write,
  accepts: (answer: JsonObject) => boolean,
): Promise<T> {
  const text = await resultText(await send(path, request));
  const answer = asObject(
    await Promise.resolve(text)
      .then(parseJson)
      .catch(() => undefined),
  );
  if (!accepts(answer)) throw unacknowledged();
  writesMade.set(writesMade.value + 1);
  return answer as T;
}

/** Starts a job. The function that it returns waits for the job's end. */
export async function startJob(path: string, body: object): Promise<() => Promise<unknown>> {
  const response = await send(path, { method: "POST", body });
  if (response.status !== 202 || !response.headers.has("location")) throw unacknowledged();
  return () => resultText(response);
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
