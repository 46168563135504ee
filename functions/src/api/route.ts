import type { Caller, Role } from "@trajectory/core/auth";
import type * as z from "zod";
import type { Problem } from "./problem.ts";
import type { Reply } from "./respond.ts";

export interface RouteResponse {
  description: string;
  /** Of a JSON body. */
  schema?: z.ZodType;
  /** Of any other body. */
  contentTypes?: readonly string[];
}

export interface RouteInput<Params, Query, Body> {
  params: Params;
  query: Query;
  body: Body;
  /** The same body as it was written. */
  bodyText: string;
  caller: Caller;
  request: Request;
  /** Throws if the credential has been revoked or has expired since the request began. For a route that waits. */
  reauthenticate(): Promise<unknown>;
}

/** One operation. The schemas here validate its requests and describe it in /openapi.json. */
export interface Route<Params = unknown, Query = unknown, Body = unknown> {
  method: "get" | "post" | "put" | "delete";
  /** As OpenAPI writes it: `/v1/sessions/{id}`. */
  path: string;
  operationId: string;
  summary: string;
  description?: string;
  /** The roles that may call it at all. What they may do to one session is for `handle` to check. */
  roles?: readonly Role[];
  params?: z.ZodObject & z.ZodType<Params>;
  query?: z.ZodObject & z.ZodType<Query>;
  /** A JSON body. An empty one counts as `{}`. */
  body?: z.ZodType<Body>;
  /** A body that `handle` reads for itself, by content type. */
  rawBody?: Record<string, z.ZodType | undefined>;
  responses: Record<number, RouteResponse>;
  /** Rewrites an error answer, for a protocol that has its own error format. */
  reframeProblem?(problem: Problem, request: Request): Promise<Reply>;
  handle(input: RouteInput<Params, Query, Body>): Promise<Reply>;
}

/** Types the handler's input from the schemas. */
export function route<Params, Query, Body>(spec: Route<Params, Query, Body>): Route {
  return spec;
}
