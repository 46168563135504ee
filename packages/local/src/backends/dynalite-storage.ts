/// <reference path="./dynalite.d.ts" />
import type { Server } from "node:http";
import { Readable } from "node:stream";
import { callbackify } from "node:util";
import type { connectDynamoDb } from "@trajectory/aws";
import { TrajectoryError } from "@trajectory/core";
import dynalite from "dynalite";
import dynaliteDb from "dynalite/db/index.js";
import type { Change, KeyRange, TableDatabase } from "./table-database.ts";

type Callback = (error: Error | null) => void;

/** Starts the name of the DynamoDB error that carries a fault of the data folder. The fault's code follows it. */
const faultPrefix = "DataFolder_";
/** Insufficient Storage, which the SDK does not retry. */
const faultStatus = 507;

/**
 * A dynalite server that stores its tables in `database`. On its own, dynalite never flushes, leaves the iterator of
 * each query open, and ends the process when a write fails. It has no option for another store, so this replaces the
 * storage calls of the one that it makes. That is why package.json pins its version.
 */
export function dynaliteOn(database: TableDatabase): Server {
  const { create } = dynaliteDb;
  dynaliteDb.create = (options) => {
    const store = create(options);
    Object.assign(store.db, storageCalls(database));
    return store;
  };
  try {
    return dynalite({ createTableMs: 0 });
  } finally {
    dynaliteDb.create = create;
  }
}

function storageCalls(database: TableDatabase): object {
  const writeAndWait = callbackify((change: Change) => database.write(change).catch(failRequest));

  function write(change: Change, done: Callback): void {
    if (change.key.startsWith("index-")) {
      // dynalite writes an item as soon as its index entries are done. Answering at once puts all of them into one
      // atomic group, and the item's own write reports how that went.
      void database.write(change);
      done(null);
    } else writeAndWait(change, done);
  }

  async function* values(range: KeyRange): AsyncIterable<unknown> {
    try {
      yield* database.values(range);
    } catch (error) {
      failRequest(error as TrajectoryError);
    }
  }

  return {
    get: callbackify((key: string) => database.get(key).catch(failRequest)),
    put: (key: string, value: unknown, done: Callback) => write({ type: "put", key, value }, done),
    del: (key: string, done: Callback) => write({ type: "del", key }, done),
    createValueStream: (range: KeyRange) => Readable.from(values(range)),
  };
}

/** dynalite sends an error that has a status and a body to its client, and throws any other. */
function failRequest({ code, message }: TrajectoryError): never {
  const body = { __type: `${faultPrefix}${code}`, message };
  throw Object.assign(new Error(message), { statusCode: faultStatus, body });
}

/** Makes the client throw a fault of the data folder as it was raised, so that the API's answer gives the cause. */
export function restoreFolderFaults(client: ReturnType<typeof connectDynamoDb>): void {
  client.middlewareStack.add(
    (next) => (args) =>
      next(args).catch((cause: Error) => {
        if (!cause.name.startsWith(faultPrefix)) throw cause;
        const code = cause.name.slice(faultPrefix.length);
        throw new TrajectoryError("unavailable", code, cause.message, {}, { cause });
      }),
    { step: "initialize" },
  );
}
