import { setTimeout as sleep } from "node:timers/promises";
import type { Backends, ObjectStore, RowStore } from "@trajectory/core/ports";

/** What the latency mode adds to each storage call. An emulator alone answers far sooner than AWS does. */
export const latencyMs = { dynamodb: 5, s3: 20 };

function delayed<Args extends unknown[], Result>(
  ms: number,
  call: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    await sleep(ms);
    return call(...args);
  };
}

const slowTable = (table: RowStore): RowStore => ({
  get: delayed(latencyMs.dynamodb, table.get.bind(table)),
  put: delayed(latencyMs.dynamodb, table.put.bind(table)),
  delete: delayed(latencyMs.dynamodb, table.delete.bind(table)),
  query: delayed(latencyMs.dynamodb, table.query.bind(table)),
});

const slowBucket = (bucket: ObjectStore): ObjectStore => ({
  create: delayed(latencyMs.s3, bucket.create.bind(bucket)),
  replace: delayed(latencyMs.s3, bucket.replace.bind(bucket)),
  get: delayed(latencyMs.s3, bucket.get.bind(bucket)),
  delete: delayed(latencyMs.s3, bucket.delete.bind(bucket)),
  eraseOldVersions: delayed(latencyMs.s3, bucket.eraseOldVersions.bind(bucket)),
  erase: delayed(latencyMs.s3, bucket.erase.bind(bucket)),
  async *list(prefix, after) {
    await sleep(latencyMs.s3);
    yield* bucket.list(prefix, after);
  },
  // A link is signed in the process, with no call to S3.
  downloadUrl: bucket.downloadUrl.bind(bucket),
});

/** The same backends, with a wait before each call to a table or a bucket. */
export function withLatency(backends: Backends): Backends {
  const { commits, commitEraser } = backends;
  return {
    ...backends,
    commits: {
      put: delayed(latencyMs.dynamodb, commits.put.bind(commits)),
      query: delayed(latencyMs.dynamodb, commits.query.bind(commits)),
    },
    commitEraser: { delete: delayed(latencyMs.dynamodb, commitEraser.delete.bind(commitEraser)) },
    catalog: slowTable(backends.catalog),
    control: slowTable(backends.control),
    ledger: slowTable(backends.ledger),
    data: slowBucket(backends.data),
    exports: slowBucket(backends.exports),
    checkpoints: slowBucket(backends.checkpoints),
  };
}
