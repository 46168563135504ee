import { asArray, asObject, type JsonObject } from "../base/json/value.ts";

/** The ids of the events that an answer says are stored, one for each receipt. */
export function acknowledgedIds(answer: JsonObject): unknown[] {
  return asArray(answer.events)
    .map(asObject)
    .filter(({ seq }) => Number.isInteger(seq))
    .map(({ id }) => id);
}

/** Whether an answer has a receipt for each of these events. `undefined` stands for an id that the server chooses. */
export function acknowledges(answer: JsonObject, ids: readonly (string | undefined)[]): boolean {
  const receipts = acknowledgedIds(answer);
  const stored = new Set(receipts);
  return receipts.length >= ids.length && ids.every((id) => id === undefined || stored.has(id));
}
