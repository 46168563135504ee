/** The DynamoDB adapters. The other services have entries of their own, so that a function can load them late. */

export { commitToItem } from "./commit-item.ts";
export type { Connection } from "./connection.ts";
export { quotableName } from "./download-name.ts";
export { connectDynamoDb } from "./dynamodb.ts";
export { expiringExports } from "./expiring-exports.ts";
export { alarmField, createJsonTelemetry } from "./json-telemetry.ts";
export { ensureBucket, ensureTable } from "./provision.ts";
export { rowToItem } from "./row-item.ts";
export { createRowStore } from "./row-store.ts";
export { createTableBackends } from "./table-backends.ts";
export { type KeyAttribute, type KeyDefinition, type TableName, tableNames, tables } from "./tables.ts";
