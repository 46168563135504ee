import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** The pauses grow, because a server in the test's own process spends as much on a poll as on a step of its job. */
export const pauseBeforePoll = (polls: number) => sleep(Math.min(20 * 1.5 ** polls, 250));

/** Plain HTTP, with none of the SDK's help. A string or bytes are sent as they are. */
export function apiClient(url: string, key?: string) {
  async function send(method: string, path: string, body?: unknown, init: RequestInit = {}) {
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const headers = {
      "content-type": "application/json",
      ...(key && { authorization: `Bearer ${key}` }),
      ...init.headers,
    };
    const response = await fetch(url + path, {
      ...init,
      method,
      headers,
      body: raw ? body : JSON.stringify(body),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const text = bytes.toString();
    const isJson = /^application\/(problem\+)?json/.test(response.headers.get("content-type") ?? "");
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }
  const get = (path: string, init?: RequestInit) => send("GET", path, undefined, init);
  const post = (path: string, body?: unknown, init?: RequestInit) => send("POST", path, body, init);

  /** Follows a 202 to its end. */
  async function finish(started: Awaited<ReturnType<typeof send>>) {
    let response = started;
    for (let polls = 0; response.status === 202 && polls < 1000; polls++) {
      await pauseBeforePoll(polls);
      response = await get(response.headers.get("location"));
    }
    return response;
  }

  /** Every item of a list, through all of its pages. */
  async function all(path: string, member: string) {
    const items = [];
    for (let cursor = ""; cursor !== null; ) {
      const { body, status, text } = await get(`${path}${path.includes("?") ? "&" : "?"}cursor=${cursor}`);
      if (status !== 200) throw new Error(`GET ${path}: ${status} ${text}`);
      items.push(...body[member]);
      cursor = body.nextCursor;
    }
    return items;
  }

  return {
    send,
    get,
    post,
    finish,
    all,
    append: (id: string, events: unknown) => post(`/v1/sessions/${id}/events`, events),
    events: (id: string, query = "limit=1000") => all(`/v1/sessions/${id}/events?${query}`, "events"),
    runJob: async (kind: string) => finish(await post("/v1/jobs", { kind })),
  };
}

export type Api = ReturnType<typeof apiClient>;

export const message = (id: string, content: unknown = id) => ({
  id,
  type: "user.message",
  data: { content },
});

export const messages = (prefix: string, count: number, from = 1) =>
  Array.from({ length: count }, (_, i) => message(`${prefix}${from + i}`));

/** The chain hash of JSON Lines, worked out apart from the product's own code. */
export function hashOfLines(lines: string) {
  const sha256 = (bytes: Buffer | string) => createHash("sha256").update(bytes).digest();
  const digestOf = (record: string) => {
    const { erased } = JSON.parse(record);
    return erased ? Buffer.from(erased.sha256, "hex") : sha256(record);
  };
  const records = lines.split("\n").slice(0, -1);
  return records
    .reduce((hash, record) => sha256(Buffer.concat([hash, digestOf(record)])), Buffer.alloc(32))
    .toString("hex");
}
