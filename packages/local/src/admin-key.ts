import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isKind } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import type { Runtime } from "@trajectory/core/runtime";
import { ifAbsent, openFileWriter } from "./backends/files.ts";
import { folderFault } from "./backends/folder-fault.ts";

export const adminKeyPath = (data: string): string => join(data, "admin.key");

/** Returns the key in DATA/admin.key, and makes a new one if that is missing or revoked: whoever has the folder is the admin. */
export async function ensureAdminKey({ keys }: Runtime, data: string): Promise<string> {
  const path = adminKeyPath(data);
  const fail = (cause: unknown): never => {
    throw folderFault(data, cause);
  };
  const saved = (await readFile(path, "utf8").catch(ifAbsent).catch(fail))?.trim() ?? "";
  try {
    await keys.authenticate(saved);
    return saved;
  } catch (error) {
    if (!isKind(error, "unauthenticated")) throw error;
  }
  const { key } = await keys.create({ name: "admin", role: "admin" }, localCaller.actor);
  await openFileWriter(data)
    .then((writer) => writer.replace(path, `${key}\n`))
    .catch(fail);
  return key;
}
