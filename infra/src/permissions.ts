import type { TableName } from "@trajectory/aws";
import type { BucketName, QueueName } from "@trajectory/core/ports";
import type { FunctionName } from "@trajectory/functions/lambda";

export type TableAction = "GetItem" | "Query" | "PutItem" | "DeleteItem";

/** A list holds patterns of keys. In the data bucket they are relative to `storage.base_path`. */
export interface ObjectRights {
  /** Every object may be listed and read. */
  read?: true;
  write?: string[] | "all";
  delete?: string[] | "all";
  /** Old versions may be deleted too, anywhere in the bucket. */
  erase?: true;
}

export interface Rights {
  tables: Partial<Record<TableName, TableAction[]>>;
  /** The only sessions whose commits it may touch. Without this, all. */
  sessions?: string[];
  /** A pattern for the only partitions of the control table that it may write. Without this, all. */
  writesOnly?: string;
  /** May write API keys, which are rows of the control table. */
  makesKeys?: true;
  buckets: Partial<Record<BucketName, ObjectRights>>;
  sendsTo?: QueueName[];
  signs?: true;
  /** May read the parameters that the config's webhooks name. */
  readsWebhookSettings?: true;
}

const read: TableAction[] = ["GetItem", "Query"];
const write: TableAction[] = [...read, "PutItem"];
const append: TableAction[] = ["Query", "PutItem"];

const largeCommits = "*/commits/*";
const derived = ["*/snapshots/*", "*/ids/*"];

/**
 * All that each function may do. CDK's own grants are not used for storage: they add updates, batch writes and
 * the right to lift an object's retention.
 */
export const permissions: Record<FunctionName, Rights> = {
  api: {
    tables: { log: append, catalog: write, control: write, ledger: read },
    makesKeys: true,
    buckets: {
      data: { read: true, write: [largeCommits] },
      exports: { read: true, write: ["sessions/*"] },
    },
    sendsTo: ["seal", "lifecycle", "worker", "notify"],
  },
  project: {
    tables: { log: ["Query"], catalog: write, control: ["GetItem"] },
    buckets: { data: { read: true, write: derived, delete: derived } },
    sendsTo: ["notify"],
  },
  seal: {
    tables: { log: ["Query"], catalog: write, control: write, ledger: write },
    buckets: { data: { read: true }, checkpoints: { read: true, write: "all" } },
    sendsTo: ["seal"],
    signs: true,
  },
  lifecycle: {
    tables: {
      log: [...append, "DeleteItem"],
      catalog: [...write, "DeleteItem"],
      control: write,
      ledger: read,
    },
    buckets: {
      data: { read: true, write: "all", delete: "all", erase: true },
      exports: { read: true, write: "all", delete: "all", erase: true },
    },
    sendsTo: ["seal", "lifecycle", "worker", "notify"],
  },
  worker: {
    tables: { log: append, catalog: write, control: write, ledger: read },
    buckets: {
      data: { read: true, write: [largeCommits] },
      exports: { read: true, write: "all" },
    },
    sendsTo: ["seal", "worker"],
  },
  notify: {
    tables: { log: ["Query"], catalog: ["GetItem"], control: ["GetItem", "PutItem"] },
    writesOnly: "webhook/*",
    buckets: { data: { read: true } },
    sendsTo: ["notify"],
    readsWebhookSettings: true,
  },
  "admin-key": {
    tables: { log: append, catalog: ["GetItem", "PutItem"], control: ["GetItem", "PutItem"] },
    sessions: ["_trail"],
    makesKeys: true,
    buckets: { data: { read: true } },
  },
};
