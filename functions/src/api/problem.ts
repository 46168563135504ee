import { STATUS_CODES } from "node:http";
import { type ErrorKind, TrajectoryError } from "../../../packages/core/src/errors.ts";

const statuses: Record<ErrorKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  gone: 410,
  too_large: 413,
  unsupported_media: 415,
  overloaded: 429,
  failed: 500,
  corrupt: 500,
  unsupported: 500,
  unavailable: 503,
};

export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
}

/** An error as RFC 9457 has it. The message of an unexpected one stays inside. */
export function problemOf(error: unknown): Problem {
  const known = error instanceof TrajectoryError ? error : undefined;
  const status = known ? statuses[known.kind] : 500;
  return {
    type: "about:blank",
    title: STATUS_CODES[status] ?? "Error",
    status,
    code: known?.code ?? "internal_error",
    detail:
      known?.message ??
      "The server met an unexpected error, which its log records. Sending the same ids again is safe.",
    ...known?.extra,
  };
}

export function problemResponse(problem: Problem): Response {
  const headers = new Headers({ "content-type": "application/problem+json", "cache-control": "no-store" });
  if (problem.status === 429 || problem.status === 503) headers.set("retry-after", "1");
  if (problem.status === 401) headers.set("www-authenticate", "Bearer");
  return new Response(JSON.stringify(problem), { status: problem.status, headers });
}
