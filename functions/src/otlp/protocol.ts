/** OTLP/HTTP's encodings and statuses. The protobuf code loads only for a request that needs it. */
import { isObject, type JsonObject, TrajectoryError } from "@trajectory/core";
import { invalidOtlp } from "@trajectory/importers/otlp";
import { parseBody, readBytes, readText } from "../api/body.ts";
import { type Problem, problemReply } from "../api/problem.ts";
import type { Reply } from "../api/respond.ts";
import { json, respond } from "../api/respond.ts";

export type Signal = "traces" | "logs";

export const protobufType = "application/x-protobuf";

const typeOf = ({ headers }: Request): string | undefined =>
  headers.get("content-type")?.split(";", 1)[0]?.trim().toLowerCase();
const isProtobuf = (request: Request): boolean => /^application\/(x-)?protobuf$/.test(typeOf(request) ?? "");

export async function readRequest(signal: Signal, request: Request): Promise<JsonObject> {
  if (isProtobuf(request))
    return (await import("./protobuf.ts")).decodeRequest(signal, await readBytes(request));
  if (typeOf(request) !== "application/json") {
    const message = `Content-Type must be ${protobufType} or application/json. gRPC is not served: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf.`;
    throw new TrajectoryError("unsupported_media", "unsupported_media_type", message);
  }
  const body = parseBody((await readText(request)).trim() || "{}");
  const member = signal === "traces" ? "resourceSpans" : "resourceLogs";
  // Unknown members are to be ignored, but a body of nothing else was meant for another route.
  if (
    isObject(body) &&
    (member in body || Object.keys(body).length === 0 || (signal === "traces" && "batches" in body))
  )
    return body;
  throw invalidOtlp(`A request to /v1/${signal} is an object with ${member}.`);
}

/** A 200 in the request's encoding. `rejections` has a reason for each item that was not stored. */
export async function exportResponse(signal: Signal, request: Request, rejections: string[]): Promise<Reply> {
  const rejected = rejections.length;
  const errorMessage = [...new Set(rejections)].slice(0, 3).join(" ");
  if (isProtobuf(request)) {
    const body = rejected
      ? (await import("./protobuf.ts")).encodePartialSuccess(rejected, errorMessage)
      : Buffer.alloc(0);
    return respond(body, 200, { "content-type": protobufType });
  }
  const member = signal === "traces" ? "rejectedSpans" : "rejectedLogRecords";
  return json(rejected ? { partialSuccess: { [member]: String(rejected), errorMessage } } : {});
}

/** `google.rpc.Code` by HTTP status. Any other is INVALID_ARGUMENT. */
const rpcCodes: Record<number, number> = { 401: 16, 403: 7, 413: 8, 429: 8, 503: 14 };

/** A problem as a `Status` message. An exporter drops its batch on a 500, so every fault of ours is a 503. */
export async function statusResponse(problem: Problem, request: Request): Promise<Reply> {
  const status = problem.status >= 500 ? 503 : problem.status;
  const code = rpcCodes[status] ?? 3;
  const message = `${problem.code}: ${problem.detail}`;
  const { "content-type": _, ...headers } = problemReply(problem).headers;
  if (status === 503) headers["retry-after"] ??= "1";
  if (!isProtobuf(request)) return json({ code, message }, status, headers);
  const body = (await import("./protobuf.ts")).encodeStatus(code, message);
  return respond(body, status, { ...headers, "content-type": protobufType });
}
