import { readFileSync } from "node:fs";
import { connectDynamoDb } from "../../../packages/aws/src/dynamodb.ts";
import { createJsonTelemetry } from "../../../packages/aws/src/json-telemetry.ts";
import { createObjectStore } from "../../../packages/aws/src/object-store.ts";
import { connectS3 } from "../../../packages/aws/src/s3.ts";
import { createTableBackends } from "../../../packages/aws/src/table-backends.ts";
import type { Config } from "../../../packages/core/src/config/config.ts";
import type { Backends, BucketName } from "../../../packages/core/src/ports/backends.ts";
import { systemClock, systemRandom } from "../../../packages/core/src/ports/effects.ts";
import { createRuntime, type Runtime } from "../../../packages/core/src/runtime.ts";
import { configFileName, setting, variables } from "./environment.ts";

/** The engine on the stack's resources. */
export function createCloudRuntime(): Runtime {
  const config: Config = JSON.parse(readFileSync(new URL(configFileName, import.meta.url), "utf8"));
  return createRuntime(createCloudBackends(), config);
}

function createCloudBackends(): Backends {
  const s3 = connectS3();
  const bucket = (name: BucketName) => createObjectStore(s3, setting(variables.bucket(name)));
  // Most requests need neither client, and each is a share of a cold start.
  const queue = lazily(async () => (await import("./cloud-queue.ts")).queue);
  const signer = lazily(async () => {
    const { createKmsSigner } = await import("../../../packages/aws/src/kms-signer.ts");
    return createKmsSigner(setting(variables.signingKey));
  });
  return {
    ...createTableBackends(connectDynamoDb(), (name) => setting(variables.table(name))),
    data: bucket("data"),
    exports: bucket("exports"),
    checkpoints: bucket("checkpoints"),
    queue: { send: async (name, tasks, delaySeconds) => (await queue()).send(name, tasks, delaySeconds) },
    signer: {
      publicKey: async () => (await signer()).publicKey(),
      sign: async (message) => (await signer()).sign(message),
    },
    clock: systemClock,
    random: systemRandom,
    // Not `console`, which Lambda would wrap in a line of its own, out of the metric filters' reach.
    telemetry: createJsonTelemetry((line) => process.stdout.write(line)),
  };
}

function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => {
    loading ??= load();
    return loading;
  };
}
