import type { AttributeValue } from "@aws-sdk/client-dynamodb";

// DynamoDB's own rules for an item's size. Dynalite counts characters rather than bytes, so its figures are not used.

function valueBytes(value: AttributeValue): number {
  if (value.S !== undefined) return Buffer.byteLength(value.S);
  if (value.B) return value.B.length;
  if (value.N !== undefined)
    return Math.ceil(value.N.replace(/\D/g, "").replace(/^0+|0+$/g, "").length / 2) + 1;
  if (value.M) return 3 + itemBytes(value.M) + Object.keys(value.M).length;
  if (value.L) return value.L.reduce((sum, element) => sum + valueBytes(element) + 1, 3);
  return 1;
}

export function itemBytes(item: Record<string, AttributeValue>): number {
  return Object.entries(item).reduce(
    (sum, [name, value]) => sum + Buffer.byteLength(name) + valueBytes(value),
    0,
  );
}

export const writeUnits = (bytes: number): number => Math.max(1, Math.ceil(bytes / 1024));

/** Of a strongly consistent read. An index is read at half the price. */
export const readUnits = (bytes: number): number => Math.max(1, Math.ceil(bytes / 4096));
