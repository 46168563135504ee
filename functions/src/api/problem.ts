import { STATUS_CODES } from "node:http";
import { type ErrorKind, TrajectoryError } from "@trajectory/core";
import type { Reply } from "./respond.ts";
import { json } from "./respond.ts";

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

/** An error as RFC 9457 has it. An unexpected error's message goes only to the log, since it may hold anything. */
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

export function problemReply(problem: Problem): Reply {
  const { status } = problem;
  const headers: Reply["headers"] = { "content-type": "application/problem+json" };
  if (status === 429 || status === 503) headers["retry-after"] = "1";
  if (status === 401) headers["www-authenticate"] = "Bearer";
  return json(problem, status, headers);
}
