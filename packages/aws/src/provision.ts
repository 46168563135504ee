import { CreateTableCommand, type DynamoDBClient, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { CreateBucketCommand, PutBucketVersioningCommand, type S3Client } from "@aws-sdk/client-s3";
import { nameOf } from "./faults.ts";
import type { KeyDefinition, TableDefinition } from "./tables.ts";

/** Creates the table unless it exists. The stack does this in the cloud; this is for local servers. */
export async function ensureTable(
  client: DynamoDBClient,
  TableName: string,
  table: TableDefinition,
): Promise<void> {
  const indexes = table.indexes.map((index) => ({
    IndexName: index.name,
    KeySchema: keySchema(index),
    Projection: { ProjectionType: index.projection },
  }));
  const command = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: keySchema(table),
    AttributeDefinitions: [table, ...table.indexes]
      .flatMap(({ partition, sort }) => [partition, sort])
      .map(({ name, type }) => ({ AttributeName: name, AttributeType: type })),
    GlobalSecondaryIndexes: indexes.length > 0 ? indexes : undefined,
  });
  await client.send(command).catch(unless("ResourceInUseException"));
  await waitUntilTableExists({ client, minDelay: 0.01, maxDelay: 0.5, maxWaitTime: 60 }, { TableName });
}

/** Creates a versioned bucket unless it exists. */
export async function ensureBucket(client: S3Client, Bucket: string): Promise<void> {
  await client.send(new CreateBucketCommand({ Bucket })).catch(unless("BucketAlreadyOwnedByYou"));
  await client.send(
    new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }),
  );
}

function keySchema({ partition, sort }: KeyDefinition) {
  return [
    { AttributeName: partition.name, KeyType: "HASH" as const },
    { AttributeName: sort.name, KeyType: "RANGE" as const },
  ];
}

function unless(name: string): (error: unknown) => void {
  return (error) => {
    if (nameOf(error) !== name) throw error;
  };
}
