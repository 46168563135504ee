import type { Runtime } from "../../../packages/core/src/runtime.ts";
import type { Work } from "./work.ts";

export function sealWork(_runtime: Runtime): Work {
  return {};
}
