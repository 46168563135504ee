import { messageOf, plural } from "@trajectory/core";
import { VerifierKey } from "@trajectory/core/proof";
import { type Command, InvalidArgumentError, Option } from "commander";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import type { Pulled } from "../proof/pull.ts";
import { fetchLedger } from "../proof/remote.ts";
import type { VerifyOptions } from "../proof/verify.ts";
import { printResult } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { UsageError } from "../usage.ts";

const missingKey =
  "Give the service's public key with --verifier-key or TRAJECTORY_VERIFIER_KEY. `trajectory ledger key` prints it. Keep that copy where the service cannot change it.";

function parseVerifierKey(text: string): VerifierKey {
  try {
    return VerifierKey.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

function describePull({ folder, head, sealedSeq, snapshots, pendingErasures }: Pulled): string {
  const unsealed = head.seq > sealedSeq ? ` (${head.seq - sealedSeq} not sealed yet)` : "";
  const pending =
    pendingErasures > 0
      ? `\nThe erasure of ${plural(pendingErasures, "event")} is not sealed yet, so this copy does not verify offline. Pull it again after the next seal.`
      : "";
  return `Pulled ${plural(head.seq, "event")}${unsealed} and ${plural(snapshots, "snapshot")} into ${folder}${pending}`;
}

export function addProofCommands(program: Command): void {
  group(program, "session")
    .command("pull <id>")
    .description("download a session with its proof, for verify or import")
    .option("--output <dir>", "the folder in which DIR/ID is made, in place of an earlier pull", ".")
    .action(async (id: string, { output }: { output: string }, command: Command) => {
      const { pullSession } = await import("../proof/pull.ts");
      const pulled = await withProgress("Pulling", (progress) =>
        pullSession(connect(command), id, output, progress),
      );
      printResult(command, pulled, describePull);
    });

  const ledger = group(program, "ledger");
  ledger
    .command("key")
    .description("print the verifier key; keep it where the service cannot change it")
    .action(async (_options: unknown, command: Command) => {
      const { origin, verifierKey } = await fetchLedger(connect(command));
      printResult(command, { origin, verifierKey }, () => verifierKey);
    });
  ledger
    .command("checkpoint")
    .description("print the newest signed checkpoint")
    .action(async (_options: unknown, command: Command) => {
      printResult(command, await fetchLedger(connect(command)), ({ checkpoint }) => checkpoint.trimEnd());
    });

  program
    .command("verify [path]")
    .description(
      "check a pulled session or an audit export (folder or .zip) offline; with no path, check the service",
    )
    .addOption(
      new Option("--verifier-key <key>", "the only thing that is trusted, as `ledger key` printed it")
        .env("TRAJECTORY_VERIFIER_KEY")
        .argParser(parseVerifierKey),
    )
    .option("--session <id>", "check only this session; with a path, insist that it holds this one")
    .option("--online", "check a pulled session against the service's newest seal, not its own")
    .option("--report <dir>", "write a bundle's cover sheet, and its approvals, files and commands as CSV")
    .option("--force", "let --report replace files that are not from an earlier report")
    .option("--state <file>", "where an online check remembers the last checkpoint")
    .option("--require-sealed", "fail if any event is newer than the last seal")
    .action(async (path: string | undefined, flags: Partial<VerifyOptions>, command: Command) => {
      const { verifierKey } = flags;
      if (!verifierKey) throw new UsageError(missingKey);
      const { verify } = await import("../proof/verify.ts");
      const { describeVerdict } = await import("../proof/describe.ts");
      const verdict = await verify(command, path, { ...flags, verifierKey });
      printResult(command, verdict, describeVerdict);
      if (!verdict.ok) process.exitCode = 1;
    });
}
