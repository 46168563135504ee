import { errorFields } from "@trajectory/core";
import type { Runtime } from "@trajectory/core/runtime";
import { Hono } from "hono";
import { createAuthenticator } from "./authenticate.ts";
import type { AppEnv } from "./deadline.ts";
import { createDispatch } from "./dispatch.ts";
import { mount } from "./mount.ts";
import type { AppOptions } from "./options.ts";
import { problemOf, problemReply } from "./problem.ts";
import { toResponse } from "./respond.ts";
import { eventRoutes } from "./routes/events.ts";

export type App = Hono<AppEnv>;

/** The whole HTTP API, the same on Lambda and on the local server. */
export function createApp(runtime: Runtime, options: AppOptions): App {
  const authenticate = createAuthenticator(runtime, options);
  const dispatch = createDispatch(runtime, authenticate);
  const events = eventRoutes(runtime);
  const app: App = new Hono();
  mount(app, events, dispatch);

  // Most Lambda instances only ever append and read, so the other routes are loaded by the first request for one.
  let otherRoutes: Promise<App> | undefined;
  const fail = (error: Error): Response => {
    const problem = problemOf(error);
    if (problem.status >= 500) runtime.backends.telemetry.error("request", errorFields(error));
    return toResponse(problemReply(problem));
  };
  app.notFound(async (c) => {
    otherRoutes ??= import("./other-routes.ts").then(({ createOtherRoutes }) =>
      createOtherRoutes({ runtime, options, authenticate, dispatch, events }).onError(fail),
    );
    return (await otherRoutes).fetch(c.req.raw, c.env);
  });
  return app.onError(fail);
}
