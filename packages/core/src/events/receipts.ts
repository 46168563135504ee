import { asArray, asObject, type JsonObject } from "../base/json/value.ts";

/** Whether an answer has a receipt for each of these events. `undefined` stands for an id that the server chooses. */
export function acknowledges(answer: JsonObject, ids: readonly (string | undefined)[]): boolean {
  const receipts = asArray(answer.events)
    .map(asObject)
    .filter(({ seq }) => Number.isInteger(seq));
  const stored = new Set(receipts.map(({ id }) => id));
  return receipts.length >= ids.length && ids.every((id) => id === undefined || stored.has(id));
}
