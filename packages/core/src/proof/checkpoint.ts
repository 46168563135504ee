import { hash } from "node:crypto";
import { newerRelease } from "../base/errors.ts";
import { type Opened, openNote, type VerifierKey } from "./note.ts";
import type { TreeHead } from "./paths.ts";

// https://c2sp.org/tlog-checkpoint. The origin is the name of the key that signs.

const checkpointPattern = /^([^\n]+)\n(0|[1-9]\d{0,14})\n([A-Za-z0-9+/]{43}=)\n/;

/** The name of a new ledger. Every deployment makes its own key, so no two share a name. */
export function originFor(publicKey: Uint8Array): string {
  return `trajectory/${hash("sha256", publicKey, "hex").slice(0, 20)}`;
}

export function checkpointText(origin: string, { size, root }: TreeHead): string {
  return `${origin}\n${size}\n${root.toString("base64")}\n`;
}

/** The size and root that `key` signed. */
export function openCheckpoint(note: string, key: VerifierKey): Opened<TreeHead> {
  const opened = openNote(note, key);
  if ("problem" in opened) return opened;
  const [, origin, size, root = ""] = checkpointPattern.exec(opened.text) ?? [];
  // Only the service could sign a note that starts with its origin, so one that reads otherwise is not damaged.
  if (!origin && opened.text.startsWith(`${key.name}\n`))
    throw newerRelease("The checkpoint is of an unknown format, and");
  if (origin !== key.name) return { problem: `is a signed note, but not a checkpoint of ${key.name}` };
  return { size: Number(size), root: Buffer.from(root, "base64") };
}
