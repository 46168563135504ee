import type { Backends, BucketName, ObjectStore } from "@trajectory/core/ports";
import { setting, variables } from "./environment.ts";

function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => {
    loading ??= load();
    return loading;
  };
}

const s3 = lazily(async () => (await import("@trajectory/aws/s3")).connectS3());

function bucket(name: BucketName): ObjectStore {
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
    downloadUrl: async (key, options) => (await store()).downloadUrl(key, options),
  };
}

const queue = lazily(async () => (await import("./cloud-queue.ts")).queue);

const signer = lazily(async () => {
  const { createKmsSigner } = await import("@trajectory/aws/kms");
  return createKmsSigner(setting(variables.signingKey));
});

/** S3, SQS and KMS. Many requests need only DynamoDB, so each of these clients loads on its first use. */
export const lazyBackends: Pick<Backends, BucketName | "queue" | "signer"> = {
  data: bucket("data"),
  exports: bucket("exports"),
  checkpoints: bucket("checkpoints"),
  queue: { send: async (name, tasks, delaySeconds) => (await queue()).send(name, tasks, delaySeconds) },
  signer: {
    publicKey: async () => (await signer()).publicKey(),
    sign: async (message) => (await signer()).sign(message),
  },
};
