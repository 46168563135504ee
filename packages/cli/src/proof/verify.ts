import { formatBytes, plural } from "@trajectory/core";
import { bundleReport, verifyBundle } from "@trajectory/core/bundle";
import type { Folder, VerifierKey } from "@trajectory/core/proof";
import { readManifest, Verdict, verifyOrigin, verifyPulled } from "@trajectory/core/proof";
import { isDamage } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { withProgress } from "../terminal/progress.ts";
import { UsageError } from "../usage.ts";
import { withDownload } from "./download.ts";
import { OnlineCheck } from "./online.ts";
import { defaultStateFile, RememberedCheckpoint } from "./remembered-checkpoint.ts";
import { refuseOtherFiles, writeReport } from "./report-files.ts";

export interface VerifyOptions {
  verifierKey: VerifierKey;
  session?: string;
  online?: boolean;
  report?: string;
  force?: boolean;
  state?: string;
  requireSealed?: boolean;
}

export async function verify(
  command: Command,
  path: string | undefined,
  options: VerifyOptions,
): Promise<Verdict> {
  const verdict = await (path === undefined
    ? verifyService(command, options)
    : verifyDownload(command, path, options));
  if (options.requireSealed && verdict.unsealedEvents > 0)
    verdict.fail("unsealed", `${plural(verdict.unsealedEvents, "event")} unsealed, and so not verified.`);
  return verdict;
}

async function onlineCheck(
  verdict: Verdict,
  command: Command,
  { verifierKey, state }: VerifyOptions,
): Promise<OnlineCheck> {
  const remembered = await RememberedCheckpoint.open(state ?? defaultStateFile(verifierKey), verifierKey);
  return new OnlineCheck(verdict, connect(command), remembered);
}

const reportNeedsBundle = (): UsageError => new UsageError("--report needs the PATH of a bundle.");

async function verifyService(command: Command, options: VerifyOptions): Promise<Verdict> {
  if (options.report !== undefined) throw reportNeedsBundle();
  const { session } = options;
  const verdict = new Verdict(session === undefined ? "deployment" : "session");
  const check = await onlineCheck(verdict, command, options);
  try {
    await withProgress("Verifying", (progress) =>
      session === undefined ? check.deployment(progress) : check.session(session),
    );
  } catch (error) {
    if (!isDamage(error)) throw error;
    verdict.fail("unreadable", error.message);
  }
  return verdict;
}

function verifyDownload(command: Command, path: string, options: VerifyOptions): Promise<Verdict> {
  return withProgress(
    "Verifying",
    (progress) =>
      withDownload(path, progress, ({ kind, folder }) =>
        kind === "session" ? verifySessionFolder(command, folder, options) : verifyExport(folder, options),
      ),
    { format: formatBytes },
  );
}

async function verifySessionFolder(
  command: Command,
  folder: Folder,
  options: VerifyOptions,
): Promise<Verdict> {
  if (options.report !== undefined) throw reportNeedsBundle();
  const verdict = new Verdict("session");
  const service = options.online ? (await onlineCheck(verdict, command, options)).service : undefined;
  await verifyPulled(verdict, folder, options.verifierKey, { sessionId: options.session, service });
  return verdict;
}

async function verifyExport(folder: Folder, options: VerifyOptions): Promise<Verdict> {
  if (options.online || options.session !== undefined)
    throw new UsageError("--online and --session are for a pulled session, and this is an export.");
  const { verifierKey: key, report } = options;
  const verdict = new Verdict("export");
  const manifest = await readManifest(verdict, folder, key);
  if (!manifest) return verdict;
  if (manifest.format !== "bundle") {
    if (report !== undefined) throw reportNeedsBundle();
    await verifyOrigin(verdict, folder, manifest, key);
    return verdict;
  }
  if (report !== undefined && !options.force) await refuseOtherFiles(report);
  verdict.subject = "bundle";
  const proven = await verifyBundle(verdict, folder, manifest, key);
  if (proven && report !== undefined) {
    const paths = await writeReport(
      report,
      proven.cover,
      bundleReport(folder, manifest, proven.sessions, verdict),
    );
    verdict.prove(`These derive from what was checked, and nothing else: ${paths.join(", ")}.`);
  }
  return verdict;
}
