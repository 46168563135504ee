import { sealJob } from "../../../packages/core/src/ledger/seal-job.ts";
import type { Runtime } from "../../../packages/core/src/runtime.ts";
import type { Work } from "./work.ts";

export function sealWork(runtime: Runtime): Work {
  return { jobs: { seal: sealJob(runtime) } };
}
