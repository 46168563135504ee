/** The interfaces of storage, queues, the clock and the signer. */

export { type Backends, type BucketName, bucketNames } from "./backends.ts";
export type { Commit, CommitBody, CommitEraser, CommitStore } from "./commits.ts";
export { backoffMs } from "./documents.ts";
export {
  type AlarmName,
  alarmNames,
  type Clock,
  type LogFields,
  type Signer,
  systemClock,
  systemRandom,
  type Telemetry,
} from "./effects.ts";
export type { ByteRange, DownloadOptions, ObjectInfo, ObjectStore } from "./objects.ts";
export type { PutOutcome } from "./outcome.ts";
export {
  type IndexName,
  type Row,
  type RowKey,
  type RowPage,
  type RowQuery,
  type RowStore,
  type RowTableName,
  rowTables,
} from "./rows.ts";
export {
  type QueueName,
  queueNames,
  type Task,
  type TaskHandler,
  type TaskQueue,
  taskAttemptsMax,
} from "./tasks.ts";
