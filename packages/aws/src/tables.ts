import { type IndexName, type RowTableName, rowTables } from "@trajectory/core/ports";

export type TableName = "log" | RowTableName;

export interface KeyAttribute {
  name: string;
  type: "S" | "N";
}

export interface KeyDefinition {
  partition: KeyAttribute;
  sort: KeyAttribute;
}

export interface IndexDefinition extends KeyDefinition {
  name: string;
  projection: "ALL" | "KEYS_ONLY";
}

export interface TableDefinition extends KeyDefinition {
  indexes: IndexDefinition[];
  /** The attribute that holds the Unix second after which DynamoDB may drop the item. */
  timeToLive?: string;
}

const text = (name: string): KeyAttribute => ({ name, type: "S" });

export function indexAttributes(index: IndexName): { partition: string; sort: string } {
  return { partition: `${index}_p`, sort: `${index}_s` };
}

function rowTable(name: RowTableName): TableDefinition {
  const indexes = Object.entries(rowTables[name]).map(([index, holds]): IndexDefinition => {
    const { partition, sort } = indexAttributes(index as IndexName);
    const projection = holds === "rows" ? "ALL" : "KEYS_ONLY";
    return { name: index, partition: text(partition), sort: text(sort), projection };
  });
  return { partition: text("p"), sort: text("s"), indexes };
}

/**
 * The one definition of each table, for the stack and for local servers alike. The log and the ledger have
 * no time to live, because it would be one more way to delete from them.
 */
export const tables: Record<TableName, TableDefinition> = {
  log: { partition: text("p"), sort: { name: "n", type: "N" }, indexes: [] },
  catalog: { ...rowTable("catalog"), timeToLive: "e" },
  control: { ...rowTable("control"), timeToLive: "e" },
  ledger: rowTable("ledger"),
};

export const tableNames = Object.keys(tables) as TableName[];
