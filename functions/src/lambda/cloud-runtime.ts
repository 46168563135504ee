import { readFileSync } from "node:fs";
import { connectDynamoDb, createJsonTelemetry, createTableBackends } from "@trajectory/aws";
import type { Config } from "@trajectory/core/config";
import { systemClock, systemRandom } from "@trajectory/core/ports";
import { createRuntime, type Runtime } from "@trajectory/core/runtime";
import { configFileName, setting, variables } from "./environment.ts";
import { lazyBackends } from "./lazy-backends.ts";

/** Allowed for the stream's delivery, a cold project function, and the catalog's indexes. */
const deliverySeconds = 10;
/** Allowed for projecting, as a fraction of the stream's window: a commit waits for the batch before it and for its own. */
const projectingFraction = 1 / 5;

/** The engine on the stack's resources. Once `signal` aborts, it makes no further call to AWS. */
export function createCloudRuntime(signal?: AbortSignal): Runtime {
  const config: Config = JSON.parse(readFileSync(new URL(configFileName, import.meta.url), "utf8"));
  const backends = {
    ...createTableBackends(connectDynamoDb({ signal }), (name) => setting(variables.table(name))),
    ...lazyBackends({ signal }),
    catalogLagSeconds: config.aws.catalog_delay_seconds * (1 + projectingFraction) + deliverySeconds,
    clock: systemClock,
    random: systemRandom,
    // Not `console`, which Lambda would wrap in a line of its own, out of the metric filters' reach.
    telemetry: createJsonTelemetry((line) => process.stdout.write(line)),
  };
  return createRuntime(backends, config);
}
