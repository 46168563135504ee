import { tableNames, tables } from "@trajectory/aws";
import type { Config } from "@trajectory/core/config";
import { bucketNames } from "@trajectory/core/ports";
import { Stack } from "aws-cdk-lib";
import { Effect, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Buckets } from "./buckets.ts";
import type { ObjectRights, Rights } from "./permissions.ts";
import type { Queues } from "./queues.ts";
import type { Tables } from "./tables.ts";
import { webhookParameters } from "./webhooks.ts";

export interface Resources {
  tables: Tables;
  buckets: Buckets;
  queues: Queues;
  signingKey: IKey;
  encryptionKey?: IKey;
}

/** The control table's partition of API keys. */
const keysPartition = "keys";

/** Spells a function's rights as IAM statements. */
export function statementsFor(rights: Rights, resources: Resources, config: Config): PolicyStatement[] {
  const { names, byName } = resources.queues;
  const queueArns = names
    .filter((name) => rights.sendsTo?.includes(name))
    .map((name) => byName[name].queueArn);
  const stack = Stack.of(resources.tables);
  const parameterArns = webhookParameters(config).map((name) =>
    stack.formatArn({ service: "ssm", resource: `parameter${name}` }),
  );
  return [
    ...tableStatements(rights, resources.tables),
    ...bucketNames.flatMap((name) => {
      const base = name === "data" ? config.storage.base_path : "";
      return bucketStatements(rights.buckets[name] ?? {}, resources.buckets.byName[name], base);
    }),
    ...allow("sqs", ["SendMessage"], queueArns),
    ...allow("kms", rights.signs ? ["GetPublicKey", "Sign"] : [], [resources.signingKey.keyArn]),
    ...allow("ssm", rights.readsWebhookSettings ? ["GetParameter"] : [], parameterArns),
    ...(resources.encryptionKey ? encryptionStatements(resources.encryptionKey, stack) : []),
  ];
}

/** The key may be used only by way of the storage services, so it opens nothing that the other rights do not. */
function encryptionStatements(key: IKey, { region }: Stack): PolicyStatement[] {
  const services = ["dynamodb", "s3", "sqs"].map((name) => `${name}.${region}.amazonaws.com`);
  return allow("kms", ["Decrypt", "GenerateDataKey"], [key.keyArn], {
    StringEquals: { "kms:ViaService": services },
  });
}

export function allow(
  service: string,
  names: readonly string[],
  resources: string[],
  conditions?: Record<string, unknown>,
): PolicyStatement[] {
  if (names.length === 0 || resources.length === 0) return [];
  return [new PolicyStatement({ actions: names.map((name) => `${service}:${name}`), resources, conditions })];
}

function tableStatements(rights: Rights, { byName }: Tables): PolicyStatement[] {
  const ownSessions = rights.sessions && {
    "ForAllValues:StringEquals": { "dynamodb:LeadingKeys": rights.sessions },
  };
  const statements = tableNames.flatMap((name) => {
    const actions = rights.tables[name] ?? [];
    const { tableArn } = byName[name];
    const indexArns = tables[name].indexes.map((index) => `${tableArn}/index/${index.name}`);
    return [
      ...allow("dynamodb", actions, [tableArn], name === "log" ? ownSessions : undefined),
      ...allow("dynamodb", actions.includes("Query") ? ["Query"] : [], indexArns),
    ];
  });
  if (rights.makesKeys) return statements;
  // Otherwise a function that may note a job's progress could also make itself an admin key.
  const conditions = rights.writesOnly
    ? { "ForAnyValue:StringNotLike": { "dynamodb:LeadingKeys": [rights.writesOnly] } }
    : { "ForAnyValue:StringEquals": { "dynamodb:LeadingKeys": [keysPartition] } };
  const noKeys = new PolicyStatement({
    effect: Effect.DENY,
    actions: ["dynamodb:PutItem", "dynamodb:DeleteItem"],
    resources: [byName.control.tableArn],
    conditions,
  });
  return [...statements, noKeys];
}

function bucketStatements(rights: ObjectRights, bucket: IBucket, base: string): PolicyStatement[] {
  const all = [bucket.arnForObjects("*")];
  const objects = (patterns: string[] | "all" = []) =>
    patterns === "all" ? all : patterns.map((pattern) => bucket.arnForObjects(`${base}${pattern}`));
  return [
    // Without the right to list, S3 answers 403 for a missing object and not 404.
    ...(rights.read
      ? [...allow("s3", ["ListBucket"], [bucket.bucketArn]), ...allow("s3", ["GetObject"], all)]
      : []),
    ...allow("s3", ["PutObject", "AbortMultipartUpload"], objects(rights.write)),
    ...allow("s3", ["DeleteObject"], objects(rights.delete)),
    ...(rights.erase
      ? [
          ...allow("s3", ["ListBucketVersions"], [bucket.bucketArn]),
          ...allow("s3", ["DeleteObjectVersion"], all),
        ]
      : []),
  ];
}
