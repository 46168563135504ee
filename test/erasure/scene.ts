import { gunzipSync, inflateSync } from "node:zlib";
import type { Backends } from "@trajectory/core/ports";
import type { Api } from "../support/api.ts";

export const erase = (api: Api, sessionId: string, ...eventIds: string[]) =>
  api.post("/v1/erasures", { sessions: [{ sessionId, eventIds }], reason: "Request 14" });

const textOf = (bytes: Buffer) =>
  (bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes).toString();

/** The objects, and the commits of these sessions, that hold the text. */
export async function storedCopies(backends: Backends, sessionIds: string[], text: string) {
  const places: string[] = [];
  for (const bucket of [backends.data, backends.exports])
    for await (const { key } of bucket.list(""))
      if (textOf((await bucket.get(key)) ?? Buffer.alloc(0)).includes(text)) places.push(key);
  for (const sessionId of sessionIds)
    for (const { first, body } of (await backends.commits.query({ sessionId })).commits)
      if (body.kind === "inline" && inflateSync(body.bytes).includes(text))
        places.push(`commit ${sessionId} ${first}`);
  return places;
}
