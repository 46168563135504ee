import { errorFields, TrajectoryError } from "@trajectory/core";
import type { Caller } from "@trajectory/core/auth";
import { requireRole } from "@trajectory/core/auth";
import { explainIssues } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import type * as z from "zod";
import type { Authenticate } from "./authenticate.ts";
import { parseBody, readText } from "./body.ts";
import { beforeDeadline } from "./deadline.ts";
import { problemOf, problemReply } from "./problem.ts";
import type { Reply } from "./respond.ts";
import { json } from "./respond.ts";
import type { Route } from "./route.ts";

export type Dispatch = (
  route: Route,
  request: Request,
  params: Record<string, string>,
  timeUp?: Promise<void>,
) => Promise<Reply>;

function validated(schema: z.ZodType, value: unknown, where: string): unknown {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new TrajectoryError("invalid", "invalid_request", `In the ${where}, ${explainIssues(result.error)}.`);
}

/** A parameter with no value counts as left out, as an empty field of a form should. */
function queryOf({ url }: Request): Record<string, string> {
  if (!url.includes("?")) return {};
  return Object.fromEntries([...new URL(url).searchParams].filter(([, value]) => value !== ""));
}

/** A page's script can neither read a redirect nor follow it to S3, so it may ask for the link as a 200. */
function linkIfPreferred(redirect: Reply, { headers }: Request): Reply {
  return headers.get("prefer") === "location"
    ? json({ location: redirect.headers.location }, 200, { "preference-applied": "location" })
    : redirect;
}

const readsSession = ({ method, path }: Route): boolean =>
  method === "get" && path.startsWith("/v1/sessions/{id}");

/** Runs every route in the same steps: authenticate, check the role, validate, handle, record a read, and log one line. */
export function createDispatch(
  { backends: { clock, telemetry }, accessLog }: Pick<Runtime, "backends" | "accessLog">,
  authenticate: Authenticate,
): Dispatch {
  return async (route, request, rawParams, timeUp) => {
    const startedAt = clock.now();
    let caller: Caller | undefined;
    let id: string | undefined;
    // The log names the route and never the URL, because a URL's query can hold what someone searched for.
    const fields = (status: number): Record<string, string | number | undefined> => ({
      route: route.operationId,
      id,
      actor: caller?.actor,
      status,
      ms: clock.now() - startedAt,
    });
    const serve = async (): Promise<Reply> => {
      caller = await authenticate(request);
      if (route.roles)
        requireRole(caller, route.roles, route.summary.charAt(0).toLowerCase() + route.summary.slice(1));
      const params = route.params && validated(route.params, rawParams, "path");
      id = rawParams.id;
      const query = route.query && validated(route.query, queryOf(request), "query");
      const bodyText = route.body ? (await readText(request)).trim() || "{}" : "";
      const body = route.body && validated(route.body, parseBody(bodyText), "body");
      const reauthenticate = (): Promise<Caller> => authenticate(request, { fresh: true });
      const reply = await route.handle({ params, query, body, bodyText, caller, request, reauthenticate });
      if (id !== undefined && readsSession(route)) await accessLog.read(caller.actor, id);
      return reply;
    };
    try {
      const reply = await beforeDeadline(serve(), timeUp);
      telemetry.info("request", fields(reply.status));
      return reply.status === 303 ? linkIfPreferred(reply, request) : reply;
    } catch (error) {
      const problem = problemOf(error);
      if (problem.status >= 500)
        telemetry.error("request", { ...fields(problem.status), ...errorFields(error) });
      else telemetry.info("request", { ...fields(problem.status), code: problem.code });
      return route.reframeProblem?.(problem, request) ?? problemReply(problem);
    }
  };
}
