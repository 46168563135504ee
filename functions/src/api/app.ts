import { Hono } from "hono";
import { errorFields, TrajectoryError } from "../../../packages/core/src/errors.ts";
import type { Runtime } from "../../../packages/core/src/runtime.ts";
import { createAuthenticator } from "./authenticate.ts";
import { createDispatch } from "./dispatch.ts";
import type { AppOptions } from "./options.ts";
import { problemOf, problemResponse } from "./problem.ts";
import { json } from "./respond.ts";
import type { Route } from "./route.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { eventRoutes } from "./routes/events.ts";
import { exportRoutes } from "./routes/exports.ts";
import { historyRoutes } from "./routes/history.ts";
import { jobRoutes } from "./routes/jobs.ts";
import { keyRoutes } from "./routes/keys.ts";
import { ledgerRoutes } from "./routes/ledger.ts";
import { lifecycleRoutes } from "./routes/lifecycle.ts";
import { otlpRoutes } from "./routes/otlp.ts";
import { sessionFileRoutes } from "./routes/session-files.ts";
import { sessionRoutes } from "./routes/sessions.ts";
import { statsRoutes } from "./routes/stats.ts";
import { serveViewer } from "./routes/viewer.ts";

const features: ((runtime: Runtime, options: AppOptions) => Route[])[] = [
  sessionRoutes,
  eventRoutes,
  historyRoutes,
  sessionFileRoutes,
  approvalRoutes,
  lifecycleRoutes,
  keyRoutes,
  jobRoutes,
  ledgerRoutes,
  exportRoutes,
  statsRoutes,
  otlpRoutes,
];

/** The whole HTTP API, the same on Lambda and on the local server. */
export function createApp(runtime: Runtime, options: AppOptions): Hono {
  const app = new Hono();
  const routes = features.flatMap((feature) => feature(runtime, options));
  const authenticate = createAuthenticator(runtime, options);
  const dispatch = createDispatch(runtime.backends, authenticate);
  for (const route of routes) {
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ":$1"), (c) =>
      dispatch(route, c.req.raw, c.req.param()),
    );
  }

  // These three are all that answers without a credential.
  app.get("/health", () => json({ status: "ok" }));
  let document: Promise<object> | undefined;
  app.get("/openapi.json", async () => {
    document ??= import("./openapi.ts").then(({ openApiDocument }) => openApiDocument(routes));
    return json(await document);
  });
  serveViewer(app, runtime, options);

  app.notFound(async (c) => {
    await authenticate(c.req.raw);
    throw new TrajectoryError(
      "not_found",
      "route_not_found",
      "There is no such route. /openapi.json lists them.",
    );
  });
  app.onError((error) => {
    const problem = problemOf(error);
    if (problem.status >= 500) runtime.backends.telemetry.error("request", errorFields(error));
    return problemResponse(problem);
  });
  return app;
}
