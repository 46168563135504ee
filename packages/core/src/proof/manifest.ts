import { createHash, hash } from "node:crypto";
import * as z from "zod";
import type { Signer } from "../ports/effects.ts";
import { countSchema, hexHashSchema, timeSchema } from "./leaf.ts";
import { type Opened, openNote, signNote, type VerifierKey } from "./note.ts";

export const manifestFile = "manifest.json";
export const manifestSignatureFile = "manifest.sig";
export const manifestVersion = 1;

const fileSchema = z.object({
  /** Inside the export's folder, with `/` between its parts. */
  path: z.string().regex(/^[\w-][\w.=-]*(\/[\w-][\w.=-]*)*$/),
  bytes: countSchema,
  sha256: hexHashSchema,
});

/** What a verifier reads of a manifest. An export adds its counts and whatever else it likes. */
export const manifestSchema = z.looseObject({
  version: z.literal(manifestVersion),
  format: z.string(),
  filter: z.looseObject({
    /** Unix milliseconds; `to` is excluded. */
    from: z.number().nullish(),
    to: z.number().nullish(),
    by: z.enum(["event", "received"]).optional(),
  }),
  /** In a bundle: the seal times whose leaves it holds; `to` is excluded. */
  sealed: z.object({ from: timeSchema, to: timeSchema }).optional(),
  files: z.array(fileSchema),
});

export type Manifest = z.output<typeof manifestSchema>;
export type ManifestFile = z.output<typeof fileSchema>;

/** A key's name holds no space, so this first line is never the origin of a checkpoint. */
function signedText(key: VerifierKey, manifest: Uint8Array): string {
  return `trajectory export manifest v1\n${key.name}\n${hash("sha256", manifest, "hex")}\n`;
}

/** The content of `manifest.sig`, for the exact bytes of `manifest.json`. `key` is the signer's. */
export function signManifest(manifest: Uint8Array, key: VerifierKey, signer: Signer): Promise<string> {
  return signNote(signedText(key, manifest), key, signer);
}

export function openManifestSignature(
  signature: string,
  manifest: Uint8Array,
  key: VerifierKey,
): Opened<{ text: string }> {
  const opened = openNote(signature, key);
  if ("problem" in opened || opened.text === signedText(key, manifest)) return opened;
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
