import { limits } from "@trajectory/core";
import { type SessionFile, storeFile } from "@trajectory/core/exports";
import type { Runtime } from "@trajectory/core/runtime";
import type { Reply } from "./respond.ts";
import { redirectToFile, respond } from "./respond.ts";

export interface SendOptions {
  /** Store it and redirect, however small it is. */
  store?: boolean;
  /** Have a browser save it. */
  attachment?: boolean;
}

/** Answers with the file if it fits in a Lambda response. Otherwise it streams on to S3, and the answer is a 303. */
export async function sendFile(
  runtime: Runtime,
  sessionId: string,
  file: SessionFile,
  options: SendOptions = {},
): Promise<Reply> {
  const rest = file.body[Symbol.asyncIterator]();
  const start: Buffer[] = [];
  for (let bytes = 0; !options.store && bytes <= limits.responseBytesMax; ) {
    const next = await rest.next();
    if (next.done) {
      const saved: Record<string, string> = options.attachment
        ? { "content-disposition": `attachment; filename="${file.filename}"` }
        : {};
      return respond(start, 200, { "content-type": file.contentType, ...saved });
    }
    start.push(next.value);
    bytes += next.value.length;
  }
  async function* whole(): AsyncGenerator<Buffer> {
    yield* start.splice(0);
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return redirectToFile(runtime, await storeFile(runtime, sessionId, { ...file, body: whole() }));
}
