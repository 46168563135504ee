import type { Connection } from "@trajectory/aws";
import type { connectS3 } from "@trajectory/aws/s3";
import type { Backends, BucketName, ObjectStore } from "@trajectory/core/ports";
import { setting, variables } from "./environment.ts";

function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => {
    loading ??= load();
    return loading;
  };
}

function lazyBucket(name: BucketName, s3: () => Promise<ReturnType<typeof connectS3>>): ObjectStore {
  const store = lazily(async () => {
    const { createObjectStore } = await import("@trajectory/aws/s3");
    return createObjectStore(await s3(), setting(variables.bucket(name)));
  });
  return {
    create: async (key, body) => (await store()).create(key, body),
    replace: async (key, body) => (await store()).replace(key, body),
    get: async (key, range) => (await store()).get(key, range),
    async *list(prefix, after) {
      yield* (await store()).list(prefix, after);
    },
    delete: async (key) => (await store()).delete(key),
    erase: async (prefix) => (await store()).erase(prefix),
    eraseOldVersions: async (prefix) => (await store()).eraseOldVersions(prefix),
    downloadUrl: async (key, options) => (await store()).downloadUrl(key, options),
  };
}

/** S3, SQS and KMS. Many requests need only DynamoDB, so each of these clients loads on its first use. */
export function lazyBackends(connection: Connection): Pick<Backends, BucketName | "queue" | "signer"> {
  const s3 = lazily(async () => (await import("@trajectory/aws/s3")).connectS3(connection));
  const queue = lazily(async () => (await import("./cloud-queue.ts")).createCloudQueue(connection));
  const signer = lazily(async () => {
    const { createKmsSigner } = await import("@trajectory/aws/kms");
    return createKmsSigner(setting(variables.signingKey), connection);
  });
  return {
    data: lazyBucket("data", s3),
    exports: lazyBucket("exports", s3),
    checkpoints: lazyBucket("checkpoints", s3),
    queue: { send: async (name, tasks, delaySeconds) => (await queue()).send(name, tasks, delaySeconds) },
    signer: {
      publicKey: async () => (await signer()).publicKey(),
      sign: async (message) => (await signer()).sign(message),
    },
  };
}
