import { sealJob } from "@trajectory/core/ledger";
import type { Runtime } from "@trajectory/core/runtime";
import type { Work } from "./work.ts";

export function sealWork(runtime: Runtime): Work {
  return { jobs: { seal: sealJob(runtime) } };
}
