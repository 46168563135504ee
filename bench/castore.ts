import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDBSingleTableEventStorageAdapter } from "@castore/event-storage-adapter-dynamodb";
import { connectDynamoDb, ensureTable } from "@trajectory/aws";
import { genesisHash } from "@trajectory/core/events";
import { createRedactor } from "@trajectory/core/redaction";
import type { CorpusEvent } from "./corpus.ts";
import { itemBytes, writeUnits } from "./cost/units.ts";
import type { Gateway } from "./gateway.ts";
import { latencyMs } from "./latency.ts";
import type { Rig } from "./rig.ts";

const tableName = "castore";
const store = { eventStoreId: "sessions" };

/** The peer: Castore's DynamoDB adapter, with a client that is set up as ours is. */
export interface Castore {
  /** One put for each event, which is all that the adapter does without a transaction. */
  append(sessionId: string, events: readonly CorpusEvent[]): Promise<void>;
  /** Our API, with its auth, validation and redaction, that appends through the adapter with storage latency. */
  behindHandler(): Gateway;
  /** Returns how many events it read. */
  read(sessionId: string): Promise<number>;
  writeUnits(sessionId: string, events: readonly CorpusEvent[]): number;
  close(): void;
}

export async function openCastore(rig: Rig): Promise<Castore> {
  const endpoint = rig.address.dynamodbUrl;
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
    behindHandler() {
      const { api, runtime } = rig.coldFunction({ latency: true });
      const redact = createRedactor();
      // Castore is spared the read of a session's version that a real service would need.
      const versions = new Map<string, number>();
      runtime.log.append = async ({ sessionId: aggregateId, events }) => {
        const receipts = [];
        let version = versions.get(aggregateId) ?? 0;
        for (const { id = "", type, timestamp = 0, dataJson } of events) {
          const payload: unknown = JSON.parse(redact(dataJson).json);
          const detail = { aggregateId, version: ++version, type, payload, metadata: { id } };
          await sleep(latencyMs.dynamodb);
          await adapter.pushEvent({ ...detail, timestamp: new Date(timestamp).toISOString() }, store);
          receipts.push({ id, seq: version, duplicate: false });
        }
        versions.set(aggregateId, version);
        return { events: receipts, head: { seq: version, hash: genesisHash } };
      };
      return api;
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
