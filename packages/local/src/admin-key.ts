import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isKind } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import type { Runtime } from "@trajectory/core/runtime";
import { ifAbsent } from "./backends/files.ts";

export const adminKeyPath = (data: string): string => join(data, "admin.key");

/** The key in DATA/admin.key, made anew if there is none that works. Whoever holds the folder is the admin. */
export async function ensureAdminKey({ keys }: Runtime, data: string): Promise<string> {
  const path = adminKeyPath(data);
  const saved = (await readFile(path, "utf8").catch(ifAbsent))?.trim() ?? "";
  try {
    await keys.authenticate(saved);
    return saved;
  } catch (error) {
    if (!isKind(error, "unauthenticated")) throw error;
  }
  const { key } = await keys.create({ name: "admin", role: "admin" }, localCaller.actor);
  // The mode applies only to a file that is new.
  await rm(path, { force: true });
  await writeFile(path, `${key}\n`, { mode: 0o600, flush: true });
  return key;
}
