import { createHash, hash } from "node:crypto";
import * as z from "zod";
import { unsupportedFormat } from "../base/errors.ts";
import { countSchema, hexHashSchema, timeSchema } from "./leaf.ts";
import { type Opened, openNote, type VerifierKey } from "./note.ts";

export const manifestFile = "manifest.json";
export const manifestSignatureFile = "manifest.sig";
export const manifestVersion = 1;

const fileSchema = z.object({
  /** Inside the export's folder, with `/` between its parts. */
  path: z.string().regex(/^[\w-][\w.=-]*(\/[\w-][\w.=-]*)*$/),
  bytes: countSchema,
  sha256: hexHashSchema,
});

/** The sessions that could not be sealed: how many there are, and the ids of the first. */
const unsealableSchema = z.object({ count: countSchema, sessions: z.array(z.string()) });

/** What a verifier reads of a manifest. An export adds whatever else it likes. */
export const manifestSchema = z.looseObject({
  version: z.literal(manifestVersion),
  id: z.string().optional(),
  format: z.string(),
  actor: z.string().optional(),
  createdAt: timeSchema.optional(),
  counts: z.record(z.string(), z.number()).optional(),
  filter: z.looseObject({
    /** Unix milliseconds; `to` is excluded. */
    from: z.number().nullish(),
    to: z.number().nullish(),
    by: z.enum(["event", "received"]).optional(),
  }),
  /** In a bundle: the seal times whose leaves it holds; `to` is excluded. */
  sealed: z.object({ from: timeSchema, to: timeSchema }).optional(),
  /** In a bundle: the leaf times at which the service found its ledger ahead of its clock. */
  ledgerAheadAt: z.array(timeSchema).optional(),
  /** In a bundle: sessions with events in its period that are damaged, and so not in the ledger. */
  unsealable: unsealableSchema.optional(),
  /** In a bundle: the version of its cover sheet. */
  cover: countSchema.optional(),
  files: z.array(fileSchema),
});

export type Manifest = z.output<typeof manifestSchema>;
export type Unsealable = z.output<typeof unsealableSchema>;
export type ManifestFile = z.output<typeof fileSchema>;

export const manifestHash = (manifest: Uint8Array): string => hash("sha256", manifest, "hex");

/** What `manifest.sig` signs. A key's name holds no space, so no checkpoint starts with this line. */
export function manifestText(key: VerifierKey, sha256: string): string {
  return `trajectory export manifest v1\n${key.name}\n${sha256}\n`;
}

export function openManifestSignature(
  signature: string,
  manifest: Uint8Array,
  key: VerifierKey,
): Opened<{ text: string }> {
  const opened = openNote(signature, key);
  if ("problem" in opened || opened.text === manifestText(key, manifestHash(manifest))) return opened;
  const version = Number(/^trajectory export manifest v(\d+)\n/.exec(opened.text)?.[1]);
  if (version > manifestVersion) throw unsupportedFormat(manifestSignatureFile, version);
  return { problem: `is not for this ${manifestFile}, which was changed or replaced` };
}

/** A file's entry in the manifest. */
export async function describeFile(
  path: string,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): Promise<ManifestFile> {
  const digest = createHash("sha256");
  let bytes = 0;
  for await (const chunk of content) {
    digest.update(chunk);
    bytes += chunk.length;
  }
  return { path, bytes, sha256: digest.digest("hex") };
}
