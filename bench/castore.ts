import { DynamoDBSingleTableEventStorageAdapter } from "@castore/event-storage-adapter-dynamodb";
import { connectDynamoDb, ensureTable } from "@trajectory/aws";
import type { CorpusEvent } from "./corpus.ts";
import { itemBytes, writeUnits } from "./cost/units.ts";

const tableName = "castore";
const store = { eventStoreId: "sessions" };

/** The peer: Castore's DynamoDB adapter, alone, with a client that is set up as ours is. */
export interface Castore {
  /** One put for each event, which is all that the adapter does without a transaction. */
  append(sessionId: string, events: readonly CorpusEvent[]): Promise<void>;
  /** Returns how many events it read. */
  read(sessionId: string): Promise<number>;
  writeUnits(sessionId: string, events: readonly CorpusEvent[]): number;
  close(): void;
}

export async function openCastore(endpoint: string): Promise<Castore> {
  const credentials = { accessKeyId: "bench", secretAccessKey: "bench" };
  const dynamoDBClient = connectDynamoDb({ endpoint, region: "us-east-1", credentials });
  await ensureTable(dynamoDBClient, tableName, {
    partition: { name: "aggregateId", type: "S" },
    sort: { name: "version", type: "N" },
    indexes: [],
  });
  const adapter = new DynamoDBSingleTableEventStorageAdapter({ tableName, dynamoDBClient });
  const detailsOf = (
    aggregateId: string,
    events: readonly CorpusEvent[],
  ): Parameters<typeof adapter.getPushEventInput>[0][] =>
    events.map(({ id, type, timestamp, data }, position) => ({
      aggregateId,
      version: position + 1,
      type,
      timestamp: new Date(timestamp ?? 0).toISOString(),
      payload: data,
      metadata: { id },
    }));
  return {
    async append(sessionId, events) {
      for (const detail of detailsOf(sessionId, events)) await adapter.pushEvent(detail, store);
    },
    read: async (sessionId) => (await adapter.getEvents(sessionId, store)).events.length,
    writeUnits: (sessionId, events) =>
      detailsOf(sessionId, events).reduce(
        (sum, detail) => sum + writeUnits(itemBytes(adapter.getPushEventInput(detail, store).Item ?? {})),
        0,
      ),
    close: () => dynamoDBClient.destroy(),
  };
}
