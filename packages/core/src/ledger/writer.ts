import pMap from "p-map";
import type { Backends } from "../ports/backends.ts";
import type { PutOutcome } from "../ports/outcome.ts";
import { checkpointText, originFor } from "../proof/checkpoint.ts";
import { corruptLedger, encodeLeaf, leafId, type SessionLeaf } from "../proof/leaf.ts";
import { manifestText } from "../proof/manifest.ts";
import { signNote, VerifierKey } from "../proof/note.ts";
import { Frontier } from "../proof/tree.ts";
import { ClockCheck } from "./clock-check.ts";
import { Ledger, type SignedCheckpoint } from "./ledger.ts";
import {
  type Batch,
  batchRow,
  checkpointRowKey,
  decodeBody,
  encodeBody,
  entriesOf,
  frontierAfter,
  pointerRows,
  sortKey,
} from "./rows.ts";

export type LedgerBackends = Pick<
  Backends,
  "ledger" | "checkpoints" | "signer" | "clock" | "random" | "telemetry"
>;

type Untimed<L> = L extends unknown ? Omit<L, "time"> : never;

/** A leaf that has no time yet. It gets one with its place in the ledger. */
export type UndatedSessionLeaf = Untimed<SessionLeaf>;
export type UndatedLeaf = UndatedSessionLeaf | { type: "marker" };

export const rowWritesAtOnce = 16;
const checkpointPrefix = "checkpoints/";

export const checkpointKey = (size: number): string => `${checkpointPrefix}${sortKey(size)}`;

/**
 * Appends to the ledger and signs it. A batch is put only when the pointers of all before it are stored,
 * and signed only when its own are. So a crash leaves at most the last batch without them, and unsigned.
 */
export class LedgerWriter {
  #frontier = new Frontier();
  #time: number | undefined;
  #signed: SignedCheckpoint | undefined;
  #bucketChecked = false;

  readonly #clock: ClockCheck;

  private constructor(private readonly backends: LedgerBackends) {
    this.#clock = new ClockCheck(backends);
  }

  static async open(backends: LedgerBackends): Promise<LedgerWriter> {
    const writer = new LedgerWriter(backends);
    await writer.#catchUp();
    return writer;
  }

  get size(): number {
    return this.#frontier.size;
  }

  /**
   * Stores these as the next leaves. After `taken` the writer has caught up with whoever came first (perhaps its
   * own retry), and the caller must work the leaves out again.
   * `lastWrite` is when their newest commit was written, to check the clock against.
   */
  async append(undated: readonly UndatedLeaf[], lastWrite?: number): Promise<PutOutcome> {
    await this.#checkBucket();
    let latest = this.#time ?? 0;
    let time = Math.max(await this.#clock.now({ lastLeaf: this.#time, lastWrite }), latest);
    // A leaf's hash depends on its time, so only here can it be linked to its session's next leaf in the batch.
    const lastTexts = new Map<string, string>();
    const leaves = undated.map((leaf) => {
      if (leaf.type === "marker") time = Math.max(time, latest + 1);
      latest = time;
      if (leaf.type === "marker") return encodeLeaf({ ...leaf, time });
      const before = lastTexts.get(leaf.sessionId);
      const text = encodeLeaf({ ...leaf, time, previous: before ? leafId(before) : leaf.previous });
      lastTexts.set(leaf.sessionId, text);
      return text;
    });
    const batch = { start: this.#frontier.size, frontier: this.#frontier.hashes, leaves };
    const outcome = await this.backends.ledger.put(batchRow(batch));
    if (outcome === "taken") await this.#catchUp();
    else {
      this.#advance(batch);
      await this.#storePointers(batch);
    }
    return outcome;
  }

  /** A checkpoint that covers all that this writer has seen. It signs only if there is none. */
  async sign(): Promise<SignedCheckpoint> {
    const { size, root } = this.#frontier;
    if (this.#signed?.size === size) return this.#signed;
    await this.#checkBucket();
    const { checkpoints, signer, clock } = this.backends;
    const key = await this.#verifierKey();
    const text = checkpointText(key.name, { size, root });
    const note = await signNote(text, key, signer);
    if ((await checkpoints.create(checkpointKey(size), Buffer.from(note))) === "taken") {
      const locked = await checkpoints.get(checkpointKey(size));
      if (!locked?.toString().startsWith(text)) this.#refuse(`another tree of ${size} leaves was signed`);
    }
    const signed = { note, size, root: root.toString("base64"), verifierKey: String(key) };
    this.#signed = await this.#publish({ ...signed, signedAt: clock.now() });
    return this.#signed;
  }

  /** The note in an export's `manifest.sig`. */
  async signManifest(sha256: string): Promise<string> {
    const key = await this.#verifierKey();
    return signNote(manifestText(key, sha256), key, this.backends.signer);
  }

  async #catchUp(): Promise<void> {
    const ledger = new Ledger(this.backends.ledger);
    // Read the checkpoint first, so that another sealer's progress cannot put it ahead of the leaves that are
    // read.
    const signed = await ledger.checkpoint();
    const batch = await ledger.lastBatch();
    this.#signed = signed;
    if (batch) this.#advance(batch);
    const { size } = this.#frontier;
    if (signed) {
      if (signed.size > size) this.#refuse(`it has ${size} leaves, but ${signed.size} were signed`);
      const root = signed.size === size ? this.#frontier.root : await ledger.root(signed.size);
      if (root.toString("base64") !== signed.root) this.#refuse("its leaves are not those that were signed");
    }
    if (batch && signed?.size !== size) await this.#storePointers(batch);
  }

  #advance(batch: Batch): void {
    this.#frontier = frontierAfter(batch);
    this.#time = entriesOf(batch).at(-1)?.leaf.time ?? this.#time;
  }

  async #storePointers(batch: Batch): Promise<void> {
    await pMap(entriesOf(batch).flatMap(pointerRows), (row) => this.backends.ledger.put(row), {
      concurrency: rowWritesAtOnce,
    });
  }

  /**
   * Compares the ledger with the locked checkpoints. A table restored to an earlier day agrees with itself, so
   * only they can show that it lost leaves.
   */
  async #checkBucket(): Promise<void> {
    if (this.#bucketChecked) return;
    const { checkpoints, ledger } = this.backends;
    for await (const { key } of checkpoints.list(checkpointPrefix, checkpointKey(this.#frontier.size))) {
      const signed = Number(key.slice(checkpointPrefix.length));
      const size = await new Ledger(ledger).size();
      if (signed > size) this.#refuse(`it has ${size} leaves, but ${signed} were signed`);
    }
    this.#bucketChecked = true;
  }

  /** The key that signs. A replaced key signs under the ledger's old name, and raises an alarm. */
  async #verifierKey(): Promise<VerifierKey> {
    const publicKey = await this.backends.signer.publicKey();
    const before = this.#signed && VerifierKey.parse(this.#signed.verifierKey);
    const key = new VerifierKey(before?.name ?? originFor(publicKey), publicKey);
    if (before && !before.id.equals(key.id))
      this.backends.telemetry.alarm("chain_broken", { reason: "the signing key changed", key: key.label });
    return key;
  }

  /** The newest checkpoint, which is this one unless another sealer got further. */
  async #publish(checkpoint: SignedCheckpoint): Promise<SignedCheckpoint> {
    const { ledger } = this.backends;
    for (;;) {
      const row = await ledger.get(checkpointRowKey);
      const latest = row && decodeBody<{ checkpoint: SignedCheckpoint }>(row).checkpoint;
      if (latest && latest.size >= checkpoint.size) return latest;
      const next = {
        ...checkpointRowKey,
        version: (row?.version ?? 0) + 1,
        body: encodeBody({ checkpoint }),
      };
      if ((await ledger.put(next)) === "stored") return checkpoint;
    }
  }

  /**
   * Raises the alarm and stops, because signing a damaged ledger would put the deployment's key behind two
   * histories.
   */
  #refuse(reason: string): never {
    this.backends.telemetry.alarm("chain_broken", { reason: `ledger: ${reason}` });
    throw corruptLedger(reason);
  }
}
