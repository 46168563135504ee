import { gunzipSync } from "node:zlib";
import type { Json } from "@trajectory/core";
import {
  formatCount,
  limits,
  measureValue,
  messageOf,
  parseJson,
  TrajectoryError,
  truncate,
} from "@trajectory/core";
import { tooDeep } from "@trajectory/core/events";

const utf8 = new TextDecoder("utf-8", { fatal: true });

function tooLarge(bytesMax: number, stage: string): TrajectoryError {
  const limit = `${bytesMax / 2 ** 20} MiB (${formatCount(bytesMax)} bytes)`;
  return new TrajectoryError(
    "too_large",
    "request_too_large",
    `A request may be at most ${limit} ${stage}. Send fewer events at a time.`,
  );
}

/** The request's body, inflated if it says that it is gzip. Neither step goes past its limit. */
export async function readBytes(request: Request): Promise<Buffer> {
  const encoding = request.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  if (!["identity", "gzip", "x-gzip"].includes(encoding)) {
    throw new TrajectoryError(
      "unsupported_media",
      "unsupported_encoding",
      "Content-Encoding must be gzip, or left out.",
    );
  }
  const wire = await readWire(request);
  if (encoding === "identity") return wire;
  try {
    return gunzipSync(wire, { maxOutputLength: limits.requestInflatedBytesMax });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(limits.requestInflatedBytesMax, "once inflated");
    throw new TrajectoryError(
      "invalid",
      "invalid_gzip",
      `The body is not whole gzip data (${messageOf(error)}). Nothing was stored.`,
    );
  }
}

function checkWire(bytes: number): void {
  if (bytes > limits.requestWireBytesMax) throw tooLarge(limits.requestWireBytesMax, "on the wire");
}

async function readWire(request: Request): Promise<Buffer> {
  const declared = request.headers.get("content-length");
  if (declared !== null) {
    checkWire(Number(declared));
    return Buffer.from(await request.arrayBuffer());
  }
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    checkWire(bytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function readText(request: Request): Promise<string> {
  const body = await readBytes(request);
  try {
    return utf8.decode(body);
  } catch {
    throw new TrajectoryError(
      "invalid",
      "invalid_utf8",
      "The body is not UTF-8 text. If it is compressed, send Content-Encoding: gzip.",
    );
  }
}

export function parseBody(text: string): Json {
  if (measureValue(text, 0, limits.nestingMax).depth > limits.nestingMax) throw tooDeep();
  try {
    return parseJson(text);
  } catch (error) {
    throw new TrajectoryError(
      "invalid",
      "invalid_json",
      `The body is not valid JSON (${truncate(messageOf(error), 200)}).`,
    );
  }
}
