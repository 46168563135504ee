/// <reference path="./dynalite.d.ts" />
import dynaliteDb from "dynalite/db/index.js";

/**
 * dynalite ends a query's iterator by calling `return`, which Level's iterators lack. So none is ever closed,
 * and each keeps what LevelDB had in memory when it began. This gives all of them that method.
 */
export async function closeIteratorsOnReturn(): Promise<void> {
  const { db } = dynaliteDb.create({});
  const sample = db.values();
  let base: object = sample;
  while (Object.getPrototypeOf(base) !== Object.prototype) base = Object.getPrototypeOf(base) as object;
  Object.assign(base, {
    return(this: typeof sample): Promise<void> {
      return this.close();
    },
  });
  await db.close();
}
