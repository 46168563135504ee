import type { Hono } from "hono";
import type { Runtime } from "../../../../packages/core/src/runtime.ts";
import type { AppOptions } from "../options.ts";

export function serveViewer(_app: Hono, _runtime: Runtime, _options: AppOptions): void {}
