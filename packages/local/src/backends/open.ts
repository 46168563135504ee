import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import type { Connection } from "@trajectory/aws";
import {
  connectDynamoDb,
  createJsonTelemetry,
  createTableBackends,
  ensureBucket,
  ensureTable,
  tableNames,
  tables,
} from "@trajectory/aws";
import { connectS3, createObjectStore } from "@trajectory/aws/s3";
import { messageOf, TrajectoryError } from "@trajectory/core";
import {
  type Backends,
  type BucketName,
  bucketNames,
  type Clock,
  type Signer,
  systemClock,
  systemRandom,
  type Telemetry,
} from "@trajectory/core/ports";
import { createDownloads, type Downloads } from "./downloads.ts";
import { restoreFolderFaults } from "./dynalite-storage.ts";
import { startDynalite } from "./embedded-dynamodb.ts";
import { openFileSigner } from "./file-signer.ts";
import { type FileWriter, openFileWriter, readOrCreate } from "./files.ts";
import { folderFault } from "./folder-fault.ts";
import { createFolderStore } from "./folder-store.ts";
import { guardAgainstJumps } from "./jump-guard.ts";

export interface BackendOptions {
  /** The data folder, made if need be. It is locked unless `dynamodbUrl` is given: then servers may share it. */
  data: string;
  dynamodbUrl?: string;
  s3Url?: string;
  /** Tables and buckets are named `PREFIX-log`, `PREFIX-data` and so on. */
  namePrefix?: string;
  /** False is for the benchmark, where dynalite stands in for DynamoDB and this machine's disk should not count. */
  flushTables?: boolean;
  clock?: Clock;
  telemetry?: Telemetry;
}

export interface LocalBackends {
  backends: Omit<Backends, "queue">;
  downloads: Downloads;
  dynamodbUrl: string;
  close(): Promise<void>;
}

export async function openBackends(options: BackendOptions): Promise<LocalBackends> {
  const { s3Url, namePrefix = "trajectory", flushTables = true, clock = systemClock } = options;
  const telemetry = options.telemetry ?? createJsonTelemetry((line) => process.stderr.write(line));
  const data = resolve(options.data);
  const named = (name: string) => `${namePrefix}-${name}`;
  const rootOf = (bucket: BucketName) => join(data, "objects", bucket);
  // The SDK is bundled at a release that supports this Node, so its notice about later ones is noise.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

  const failInFolder = (cause: unknown): never => {
    throw folderFault(data, cause);
  };
  const { writer, signer, secret } = await prepareFolder(data).catch(failInFolder);
  const downloads = createDownloads(rootOf, secret, clock);

  const server = options.dynamodbUrl
    ? { url: options.dynamodbUrl, close() {} }
    : await startDynalite(data, flushTables).catch(failInFolder);
  const dynamodb = connectDynamoDb(connectionTo(server.url, options.dynamodbUrl ? process.env : {}));
  const s3 = s3Url ? connectS3(connectionTo(s3Url, process.env)) : undefined;
  restoreFolderFaults(dynamodb);
  const tableBackends = createTableBackends(dynamodb, named);
  const commitEraser = guardAgainstJumps(tableBackends.commitEraser);

  async function close(): Promise<void> {
    commitEraser.stop();
    dynamodb.destroy();
    s3?.destroy();
    await server.close();
  }

  try {
    const made = tableNames.map((name) => ensureTable(dynamodb, named(name), tables[name]));
    await Promise.all(made).catch(cannotUse(`DynamoDB at ${server.url}`));
    if (s3)
      await Promise.all(bucketNames.map((name) => ensureBucket(s3, named(name)))).catch(
        cannotUse(`S3 at ${s3Url}`),
      );
  } catch (error) {
    await close();
    throw error;
  }

  const bucket = (name: BucketName) =>
    s3
      ? createObjectStore(s3, named(name))
      : createFolderStore({
          root: rootOf(name),
          writer,
          clock,
          downloadUrl: async (key, download) => downloads.link(name, key, download),
        });
  const buckets = { data: bucket("data"), exports: bucket("exports"), checkpoints: bucket("checkpoints") };
  const backends = {
    ...tableBackends,
    commitEraser,
    ...buckets,
    signer,
    clock,
    random: systemRandom,
    telemetry,
  };
  return { backends, downloads, dynamodbUrl: server.url, close };
}

async function prepareFolder(data: string): Promise<{ writer: FileWriter; signer: Signer; secret: Buffer }> {
  const writer = await openFileWriter(data);
  await readOrCreate(writer, join(data, ".gitignore"), () => "*\n");
  const signer = await openFileSigner(writer, join(data, "signing.key"));
  const secret = await readOrCreate(writer, join(data, "downloads.key"), () => randomBytes(32));
  return { writer, signer, secret };
}

/** Credentials are always given, so that the SDK never looks for credentials in profiles or at a metadata service. */
function connectionTo(endpoint: string, env: NodeJS.ProcessEnv): Connection {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const credentials =
    accessKeyId && secretAccessKey
      ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN }
      : { accessKeyId: "trajectory", secretAccessKey: "trajectory" };
  return { endpoint, region: env.AWS_REGION || "us-east-1", credentials };
}

function cannotUse(what: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof TrajectoryError) throw cause;
    const message = `${what} cannot be used: ${messageOf(cause).replace(/\.$/, "")}.`;
    throw new TrajectoryError("unavailable", "storage_unavailable", message, {}, { cause });
  };
}
