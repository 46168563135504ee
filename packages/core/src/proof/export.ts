import { checkNothingAdded, type Folder, hasFile, parseDocument, readWhole } from "./folder.ts";
import {
  describeFile,
  type Manifest,
  manifestFile,
  manifestSchema,
  manifestSignatureFile,
  manifestVersion,
  openManifestSignature,
} from "./manifest.ts";
import type { VerifierKey } from "./note.ts";
import type { Verdict } from "./verdict.ts";

/** A manifest with a bad signature is still returned, so that further checks can say what was taken out. */
export async function readManifest(
  verdict: Verdict,
  folder: Folder,
  key: VerifierKey,
): Promise<Manifest | undefined> {
  const bytes = await readWhole(verdict, folder, manifestFile);
  const signature = await readWhole(verdict, folder, manifestSignatureFile);
  if (!bytes) return undefined;
  const opened = signature && openManifestSignature(signature.toString(), bytes, key);
  if (opened && "problem" in opened)
    verdict.fail("bad_signature", `${manifestSignatureFile} ${opened.problem}.`);
  return parseDocument(verdict, manifestFile, bytes, manifestSchema, manifestVersion);
}

/** Checks each listed file against its hash, and that the folder holds no other. */
export async function checkListedFiles(verdict: Verdict, folder: Folder, manifest: Manifest): Promise<void> {
  for (const { path, bytes, sha256 } of manifest.files) {
    if (!hasFile(verdict, folder, path)) continue;
    const found = await describeFile(path, folder.read(path));
    if (found.sha256 !== sha256 || found.bytes !== bytes)
      verdict.fail("file_changed", `${path} was changed: it is not the file that the manifest lists.`);
  }
  const listed = new Set([manifestFile, manifestSignatureFile, ...manifest.files.map(({ path }) => path)]);
  checkNothingAdded(verdict, folder, (path) => listed.has(path));
}

/** Verifies an export other than a bundle, whose signature proves only who made it. */
export async function verifyOrigin(
  verdict: Verdict,
  folder: Folder,
  manifest: Manifest,
  key: VerifierKey,
): Promise<void> {
  verdict.notProven.push(
    "This proves origin, not completeness: it does not show that the export holds every event. A bundle does.",
  );
  await checkListedFiles(verdict, folder, manifest);
  verdict.prove(`${key.name} made this ${manifest.format} export, and its files are unchanged.`);
}
