import {
  asObject,
  asString,
  type ErrorKind,
  isKind,
  type JsonObject,
  messageOf,
  preview,
  TrajectoryError,
} from "@trajectory/core";

const kinds: Record<number, ErrorKind> = {
  401: "unauthenticated",
  403: "forbidden",
  404: "not_found",
  408: "unavailable",
  409: "conflict",
  410: "gone",
  413: "too_large",
  415: "unsupported_media",
  429: "overloaded",
};

/** What is read of an HTTP response. */
export interface HttpAnswer extends Pick<Response, "url" | "status" | "ok" | "text"> {
  headers: Pick<Headers, "get">;
  body: AsyncIterable<Uint8Array> | null;
}

/** The server's refusal. `extra` is its whole problem document. */
export class ApiError extends TrajectoryError {
  constructor(
    readonly status: number,
    problem: JsonObject,
    /** What `Retry-After` asked for. */
    readonly retryAfterMs?: number,
  ) {
    super(
      kinds[status] ?? (status >= 500 ? "unavailable" : "invalid"),
      asString(problem.code) ?? `http_${status}`,
      asString(problem.detail) ?? `The server answered ${status}.`,
      problem,
    );
  }
}

/** Whether the same request may succeed later. */
export function isTransient(error: unknown): error is TrajectoryError {
  return isKind(error, "unavailable", "overloaded");
}

/** Whether a refusal came from a proxy or a gateway. The service has then not judged the request. */
export function isFromProxy(error: unknown): boolean {
  return error instanceof ApiError && error.extra.code === undefined;
}

/** Whether the service answered that its own stored data fails its checks. */
export function isDamage(error: unknown): error is TrajectoryError {
  return error instanceof TrajectoryError && error.code.startsWith("corrupt_");
}

/** `Retry-After` is a number of seconds or an HTTP date (RFC 9110, section 10.2.3). */
export function retryAfterOf(response: HttpAnswer): number | undefined {
  const value = response.headers.get("retry-after");
  if (!value) return undefined;
  const ms = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** Gateways, proxies and S3 refuse in their own words, without a problem document. */
export async function refusalOf(response: HttpAnswer): Promise<ApiError> {
  const text = await response.text();
  const problem = objectIn(text);
  const said = preview(asString(problem.message) ?? text, 200);
  const detail = `${new URL(response.url).origin} answered ${response.status}${said ? `: ${said}` : "."}`;
  return new ApiError(response.status, { detail, ...problem }, retryAfterOf(response));
}

function objectIn(text: string): JsonObject {
  try {
    return asObject(JSON.parse(text));
  } catch {
    return {};
  }
}

/** A success status came with a body that is not the server's, as from a proxy. The outcome is unknown. */
export function unacknowledged(baseUrl: string): TrajectoryError {
  const message = `${baseUrl} answered with success, but not with the result of this request. Check that it is a Trajectory server, and any proxy in between.`;
  return new TrajectoryError("unavailable", "unacknowledged", message);
}

/** `unreachable` means that nothing was sent; after `connection_lost` the request may have taken effect. */
export function connectionFailure(origin: string, error: unknown): TrajectoryError {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  const code = asString(asObject(cause).code) ?? "";
  const unsent = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"].includes(code);
  const message = unsent
    ? `Cannot reach ${origin} (${code}). Check the URL, or start a local server with \`trajectory serve\`.`
    : `The request to ${origin} failed: ${messageOf(cause) || code}.`;
  return new TrajectoryError(
    "unavailable",
    unsent ? "unreachable" : "connection_lost",
    message,
    {},
    { cause },
  );
}
