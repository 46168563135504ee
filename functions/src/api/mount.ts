import type { Hono } from "hono";
import type { AppEnv } from "./deadline.ts";
import type { Dispatch } from "./dispatch.ts";
import { toResponse } from "./respond.ts";
import type { Route } from "./route.ts";

export function mount(app: Hono<AppEnv>, routes: readonly Route[], dispatch: Dispatch): void {
  for (const route of routes) {
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ":$1"), async (c) =>
      toResponse(await dispatch(route, c.req.raw, c.req.param(), c.env?.timeUp)),
    );
  }
}
