import { TrajectoryError } from "@trajectory/core";
import type { Runtime } from "@trajectory/core/runtime";
import { Hono } from "hono";
import type { Authenticate } from "./authenticate.ts";
import { type AppEnv, beforeDeadline } from "./deadline.ts";
import type { Dispatch } from "./dispatch.ts";
import { mount } from "./mount.ts";
import type { AppOptions } from "./options.ts";
import { json, toResponse } from "./respond.ts";
import type { Route } from "./route.ts";
import { accessRoutes } from "./routes/access.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { erasureRoutes } from "./routes/erasures.ts";
import { exportRoutes } from "./routes/exports.ts";
import { guardRoutes } from "./routes/guard.ts";
import { historyRoutes } from "./routes/history.ts";
import { holdRoutes } from "./routes/holds.ts";
import { jobRoutes } from "./routes/jobs.ts";
import { keyRoutes } from "./routes/keys.ts";
import { ledgerRoutes } from "./routes/ledger.ts";
import { lifecycleRoutes } from "./routes/lifecycle.ts";
import { listenerRoutes } from "./routes/listeners.ts";
import { otlpRoutes } from "./routes/otlp.ts";
import { searchRoutes } from "./routes/search.ts";
import { sessionFileRoutes } from "./routes/session-files.ts";
import { sessionProofRoutes } from "./routes/session-proof.ts";
import { sessionRoutes } from "./routes/sessions.ts";
import { statsRoutes } from "./routes/stats.ts";
import { serveViewer } from "./routes/viewer.ts";

const features: ((runtime: Runtime, options: AppOptions) => Route[])[] = [
  sessionRoutes,
  historyRoutes,
  sessionFileRoutes,
  approvalRoutes,
  guardRoutes,
  holdRoutes,
  lifecycleRoutes,
  listenerRoutes,
  erasureRoutes,
  keyRoutes,
  accessRoutes,
  jobRoutes,
  ledgerRoutes,
  sessionProofRoutes,
  exportRoutes,
  statsRoutes,
  searchRoutes,
  otlpRoutes,
];

export interface OtherRoutesParts {
  runtime: Runtime;
  options: AppOptions;
  authenticate: Authenticate;
  dispatch: Dispatch;
  /** The routes for events, which the app serves itself. The OpenAPI document must list them too. */
  events: Route[];
}

/** All of the API but the routes for events. */
export function createOtherRoutes({
  runtime,
  options,
  authenticate,
  dispatch,
  events,
}: OtherRoutesParts): Hono<AppEnv> {
  const app = new Hono<AppEnv>();
  const routes = features.flatMap((feature) => feature(runtime, options));
  mount(app, routes, dispatch);

  // The health check, the OpenAPI document and the viewer are all that is served without a credential.
  app.get("/health", () => toResponse(json({ status: "ok" })));
  let document: Promise<object> | undefined;
  app.get("/openapi.json", async () => {
    document ??= import("./openapi.ts").then(({ openApiDocument }) =>
      openApiDocument([...events, ...routes]),
    );
    return toResponse(json(await document));
  });
  serveViewer(app, runtime, options);

  return app.notFound(async (c) => {
    await beforeDeadline(authenticate(c.req.raw), c.env?.timeUp);
    throw new TrajectoryError(
      "not_found",
      "route_not_found",
      "There is no such route. /openapi.json lists them.",
    );
  });
}
