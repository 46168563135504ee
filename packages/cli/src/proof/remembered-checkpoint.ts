import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { TrajectoryError } from "@trajectory/core";
import type { Verdict, VerifierKey } from "@trajectory/core/proof";
import { fromBase64, openCheckpoint, provesConsistency, type TreeHead } from "@trajectory/core/proof";
import type { DSHClient } from "@trajectory/sdk";
import { writeFileAtomically } from "../atomic-file.ts";
import { stateFolder } from "../state-folder.ts";

export function defaultStateFile(key: VerifierKey): string {
  return join(stateFolder(), "checkpoints", encodeURIComponent(key.label));
}

/** The last checkpoint that this machine saw. Every later one must extend it. */
export class RememberedCheckpoint {
  private constructor(
    private readonly file: string,
    private readonly key: VerifierKey,
    private readonly last: TreeHead | undefined,
  ) {}

  /**
   * Call this before asking the service, or a concurrent verification could store a checkpoint newer than this
   * one's.
   */
  static async open(file: string, key: VerifierKey): Promise<RememberedCheckpoint> {
    const opened = existsSync(file) ? openCheckpoint(await readFile(file, "utf8"), key) : undefined;
    if (!opened || !("problem" in opened)) return new RememberedCheckpoint(file, key, opened);
    const message = `The checkpoint remembered in ${file} ${opened.problem}. Name another file with --state.`;
    throw new TrajectoryError("invalid", "bad_state_file", message);
  }

  /** Opens a checkpoint, and remembers it. If it does not extend the remembered one, that one is kept as evidence. */
  async accept(verdict: Verdict, client: DSHClient, checkpoint: string): Promise<TreeHead | undefined> {
    const tree = verdict.trust(checkpoint, this.key);
    if (!tree) return undefined;
    const { last, file } = this;
    if (last && !(await extend(client, last, tree))) {
      const message = `The ledger did not only grow: its ${tree.size} leaves do not extend the ${last.size} of the checkpoint in ${file}. Keep that file as evidence.`;
      verdict.fail("ledger_rewritten", message);
      return tree;
    }
    if (last)
      verdict.prove(`The ledger only grew since it was last seen, from ${last.size} leaves to ${tree.size}.`);
    else
      verdict.notProven.push(
        `That the ledger only grew. Its checkpoint is now remembered in ${file}, for next time.`,
      );
    await writeFileAtomically(file, checkpoint);
    return tree;
  }

  /** A service that shows no checkpoint at all has lost any that was seen. */
  acceptNone(verdict: Verdict): void {
    if (this.last)
      verdict.fail("ledger_rewritten", `The service has no ledger, but it signed the one in ${this.file}.`);
  }
}

async function extend(client: DSHClient, older: TreeHead, newer: TreeHead): Promise<boolean> {
  if (older.size === 0) return true;
  if (older.size > newer.size) return false;
  const query = { from: older.size, size: newer.size };
  const { proof } = await client.request<{ proof: string[] }>("GET", "/v1/ledger/consistency", { query });
  return provesConsistency(older, newer, fromBase64(proof));
}
