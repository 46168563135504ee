import type { Runtime } from "../../../packages/core/src/runtime.ts";
import type { Work } from "./work.ts";

export function lifecycleWork(_runtime: Runtime): Work {
  return {};
}
