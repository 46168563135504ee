import type { Runtime } from "../../../../packages/core/src/runtime.ts";
import type { Route } from "../route.ts";

export function exportRoutes(_runtime: Runtime): Route[] {
  return [];
}
