import { gunzipSync } from "node:zlib";
import { hourMs } from "@trajectory/core";
import { verifyBundle } from "@trajectory/core/bundle";
import type { ExportFilter, TeamExport } from "@trajectory/core/exports";
import { ExportRegistry } from "@trajectory/core/exports";
import { Ledger } from "@trajectory/core/ledger";
import type { Manifest } from "@trajectory/core/proof";
import { readManifest, Verdict, VerifierKey } from "@trajectory/core/proof";
import { digestOf } from "./truth.ts";
import { sealerLagMsMax, type World } from "./world.ts";

type Files = Map<string, Buffer>;

const allTime: ExportFilter = { from: null, to: null, by: "event" };
const isGzip = (bytes: Buffer) => bytes[0] === 0x1f && bytes[1] === 0x8b;
const recordsIn = (files: Iterable<Buffer>) =>
  [...files].filter(isGzip).flatMap((bytes) => gunzipSync(bytes).toString().split("\n").slice(0, -1));
const isOf = (sessionId: string) => (line: string) =>
  line.includes(`"sessionId":"${sessionId}","receivedAt"`);

/** Asks for bundles while everything else goes on, keeps a copy of each, and verifies the copies offline. */
export class Auditor {
  readonly #downloads = new Map<string, { started: TeamExport; files: Files }>();
  readonly #registry: ExportRegistry;
  #lastId: string | undefined;

  constructor(private readonly world: World) {
    // It looks past the faults, so that it sees every bundle that anyone could have downloaded.
    this.#registry = new ExportRegistry({ ...world.coldInstance().runtime, backends: world.backends });
  }

  async step() {
    const { dice, time } = this.world;
    await this.#download();
    if (!dice.chance(0.4)) return;
    const earlier = () => time.now() - dice.below(dice.pick([10_000, 2 * hourMs]));
    const [from, to] = [earlier(), earlier()].sort((a, b) => a - b);
    await this.#start(dice.pick([allTime, { ...allTime, from }, { from, to, by: "received" }]));
  }

  /** Once the world has settled, a bundle of all time must succeed, and no export may hold a purged session. */
  async finish() {
    const { truth, exports } = this.world;
    const outcome = await this.#start(allTime);
    await this.world.drain();
    await this.#download();
    this.#lastId = "value" in outcome ? outcome.value.id : undefined;
    truth.require(this.#downloads.has(this.#lastId), "a bundle fails with no faults");

    const stored = recordsIn(exports.keysUnder("jobs/").map(exports.bytesOf));
    for (const [id, { purged }] of truth.sessions)
      truth.require(!purged || !stored.some(isOf(id)), `a bundle still holds ${id}, which was purged`);
    // The checks that follow take every export that stands for a JSON one.
    for (const id of this.#downloads.keys()) await this.#registry.withdraw(id, "It has been downloaded.");
  }

  /** Returns how many bundles it verified. The verifier inflates on other threads, so it needs real time. */
  async verify() {
    if (!this.#lastId) return 0;
    const { truth, backends } = this.world;
    const ledger = new Ledger(backends.ledger);
    const { verifierKey, size } = await ledger.checkpoint();
    const key = VerifierKey.parse(verifierKey);
    const seals = [];
    for await (const { leaf } of ledger.leaves({ start: 0, end: size }))
      if (leaf.type === "seal") seals.push(leaf);

    for (const [id, { started, files }] of this.#downloads) {
      const folder = {
        paths: new Set(files.keys()),
        async *read(path: string) {
          yield files.get(path);
        },
      };
      const verdict = new Verdict("bundle");
      const manifest = await readManifest(verdict, folder, key);
      if (manifest) await verifyBundle(verdict, folder, manifest, key);
      truth.require(verdict.ok, `the bundle ${id} does not verify: ${verdict.problems[0]?.message}`);
      for (const { sessionId } of verdict.purges)
        truth.require(truth.of(sessionId).purged, `the bundle ${id} excuses ${sessionId}, which is kept`);
      for (const { sessionId, seqs } of verdict.erasures) {
        const { orders } = truth.of(sessionId);
        truth.require(
          seqs.every((seq) => orders.has(seq)),
          `the bundle ${id} excuses events that were not erased`,
        );
      }
      if (verdict.ok) this.#compare(started, manifest.sealed, recordsIn(files.values()), seals);
    }
    return this.#downloads.size;
  }

  /** A verifier that passed everything would prove nothing, so the records are also held against the truth. */
  #compare({ id, filter, createdAt }: TeamExport, sealed: Manifest["sealed"], records: string[], seals) {
    const { truth } = this.world;
    truth.require(
      sealed.from === (filter.from ?? 0) &&
        sealed.to >= Math.min(filter.to ?? createdAt, createdAt - sealerLagMsMax),
      `the bundle ${id} is of a shorter period than was asked for`,
    );
    for (const [sessionId, { lines, purged }] of truth.sessions) {
      if (purged) continue;
      const expected =
        id === this.#lastId && sessionId !== "_trail"
          ? lines.filter(isOf(sessionId))
          : seals
              .filter((leaf) => leaf.sessionId === sessionId)
              .filter(({ time }) => time >= sealed.from && time < sealed.to)
              .flatMap(({ from, to }) => lines.slice(from.seq, to.seq));
      truth.require(
        records.filter(isOf(sessionId)).map(digestOf).join() === expected.map(digestOf).join(),
        `the bundle ${id} does not hold just what was sealed of ${sessionId}`,
      );
    }
  }

  #start(filter: ExportFilter) {
    return this.world.callApi((runtime) => new ExportRegistry(runtime).start("bundle", filter, "local"));
  }

  async #download() {
    const { exports } = this.world;
    for await (const started of this.#registry.all()) {
      const { id, format, status } = started;
      if (format !== "bundle" || status !== "succeeded" || this.#downloads.has(id)) continue;
      const index = JSON.parse(exports.bytesOf(`jobs/${id}/index.json`).toString());
      const files: Files = new Map(index.files.map(({ path, key }) => [path, exports.bytesOf(key)]));
      this.#downloads.set(id, { started, files });
    }
  }
}
