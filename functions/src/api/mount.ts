import type { Context, Hono } from "hono";
import type { Dispatch } from "./dispatch.ts";
import { type Reply, toResponse } from "./exchange.ts";
import type { Route } from "./route.ts";

/** Hono's environment. A host that needs no `Response` made of each reply says so here. */
export interface AppEnv {
  Bindings: { deliver?: (reply: Reply) => Response };
}

export function deliver({ env }: Context<AppEnv>, reply: Reply): Response {
  return (env?.deliver ?? toResponse)(reply);
}

export function mount(app: Hono<AppEnv>, routes: readonly Route[], dispatch: Dispatch): void {
  for (const route of routes) {
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ":$1"), async (c) =>
      deliver(c, await dispatch(route, c.req.raw, c.req.param())),
    );
  }
}
