import { gunzipSync, inflateSync } from "node:zlib";
import { describeSession, stateAt } from "@trajectory/core/derived";
import { ErasureRegistry, eraseEvents } from "@trajectory/core/erasure";
import { ExportRegistry } from "@trajectory/core/exports";
import { holdsOn } from "@trajectory/core/lifecycle";
import type { Client } from "./client.ts";
import { digestOf, isOrder } from "./truth.ts";
import type { World } from "./world.ts";

const isGzip = (bytes: Buffer) => bytes[0] === 0x1f && bytes[1] === 0x8b;
const plain = (bytes: Buffer) => (isGzip(bytes) ? gunzipSync(bytes) : bytes);

/** Erases events while everything else goes on, and looks for their bytes in answers and in every store. */
export class Eraser {
  /** By the digest of each record that it asked to erase: bytes that only that record's content has. */
  readonly #secrets = new Map<string, string[]>();
  /** The bytes of the erasures that were acknowledged. */
  readonly #hidden: string[] = [];
  readonly #checked = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly clients: Client[],
    private readonly sessionIds: string[],
  ) {}

  /** How many erasures said that they had removed every stored copy. */
  get removed() {
    return this.#checked.size;
  }

  async step() {
    const { dice, truth, time } = this.world;
    await this.#checkRemoved();
    const sessionId = dice.chance(0.5) ? this.sessionIds[0] : dice.pick(this.sessionIds);
    const erasable = truth.of(sessionId).events.filter((event) => !isOrder(event));
    if (erasable.length > 0 && dice.chance(0.5)) {
      const events = [dice.pick(erasable), dice.pick(erasable)].slice(dice.below(2));
      const later = (act: () => Promise<unknown>) => time.sleep(dice.below(300)).then(act);
      await Promise.all([
        later(() => this.#erase(sessionId, events)),
        dice.chance(0.1) && later(() => this.#erase(sessionId, events)),
        dice.chance(0.3) && later(() => dice.pick(this.clients).fork(sessionId, erasable.at(-1).id)),
      ]);
    }
    if (this.#hidden.length > 0) await this.#checkAnswers(dice.pick([sessionId, dice.pick(this.sessionIds)]));
  }

  /** Once the world has settled, only a legal hold may keep an erasure from being carried out. */
  async finish() {
    const { truth, backends } = this.world;
    await this.#checkRemoved();
    const registry = new ErasureRegistry(backends);
    for await (const erasure of registry.recent()) {
      let held = false;
      for (const { sessionId } of await registry.sessionsOf(erasure))
        held ||= (await holdsOn({ backends }, sessionId)).length > 0;
      truth.require(erasure.removedAt || (held && !erasure.hiddenAt), `${erasure.id} was never carried out`);
    }
  }

  async #erase(sessionId: string, events) {
    const { truth } = this.world;
    const digests = events.map(({ seq }) => digestOf(truth.of(sessionId).lines[seq - 1]));
    for (const [index, { id, salt }] of events.entries())
      if (salt) this.#secrets.set(digests[index], [salt, `~${id}~`]);
    const sessions = [{ sessionId, eventIds: events.map(({ id }) => id) }];
    const outcome = await this.world.callApi((runtime) =>
      eraseEvents(runtime, { sessions, actor: "local", reason: "asked" }),
    );
    if ("error" in outcome && !["unavailable", "overloaded"].includes(outcome.error.kind)) {
      const { code, extra } = outcome.error;
      const justified =
        code === "session_held"
          ? (extra.sessions as string[]).every((id) => truth.of(id).holdAsked)
          : code === "session_purged" &&
            [sessionId, ...events.map((e) => e.sessionId)].some((id) => truth.of(id).purged);
      truth.require(justified, `${sessionId}: an erasure was refused with ${code}, which was not true`);
    }
    if (!("value" in outcome)) return;
    truth.erasureAcknowledged(digests);
    const secrets = digests.flatMap((digest) => this.#secrets.get(digest) ?? []);
    this.#hidden.push(...secrets);
    await this.#checkExports(secrets);
  }

  /** Pages of events are held against the truth by the clients. These are the answers that come from derived data. */
  async #checkAnswers(sessionId: string) {
    const secrets = [...this.#hidden];
    if (this.world.truth.of(sessionId).lines.length === 0) return;
    const outcome = await this.world.callApi(async (runtime) => {
      const head = await runtime.log.open(sessionId);
      return [
        await stateAt(runtime, head),
        await describeSession(runtime, head),
        await runtime.catalog.get(sessionId),
      ];
    });
    if ("value" in outcome)
      this.#requireAbsent(secrets, `an answer about ${sessionId}`, JSON.stringify(outcome.value));
  }

  async #checkExports(secrets: string[]) {
    const { backends, exports } = this.world;
    for await (const { id, status } of new ExportRegistry({
      backends,
      config: undefined,
      trail: undefined,
    }).all()) {
      if (status !== "succeeded" || exports.keysUnder(`jobs/${id}/index.json`).length === 0) continue;
      for (const { key } of JSON.parse(exports.bytesOf(`jobs/${id}/index.json`).toString()).files)
        this.#requireAbsent(
          secrets,
          `the export ${id}, which is still offered,`,
          plain(exports.bytesOf(key)),
        );
    }
  }

  /** An erasure's status must not say that the stored copies are gone before they are. */
  async #checkRemoved() {
    const { backends, data, exports, rowStores, truth } = this.world;
    const { items } = await new ErasureRegistry(backends).list(100);
    const fresh = items.filter(({ id, removedAt }) => removedAt && !this.#checked.has(id));
    if (fresh.length === 0) return;
    for (const { id } of fresh) this.#checked.add(id);
    const secrets = fresh
      .flatMap(({ roots }) => roots.flatMap(({ targets }) => targets))
      .flatMap(([, digest]) => this.#secrets.get(digest) ?? []);
    for (const [key, bytes] of [...data.everyVersion(), ...exports.everyVersion()])
      this.#requireAbsent(secrets, `the object ${key}`, plain(bytes));
    for (const { partition, sort, body } of rowStores.flatMap((store) => store.everyRow()))
      this.#requireAbsent(secrets, `the row ${partition} ${sort}`, body);
    for (const { sessionId, first, body } of truth.inTable)
      if (body.kind === "inline")
        this.#requireAbsent(secrets, `the commit at ${first} of ${sessionId}`, inflateSync(body.bytes));
  }

  #requireAbsent(secrets: string[], where: string, content: Buffer | string) {
    const found = secrets.find((secret) => content.includes(secret));
    this.world.truth.require(!found, `${where} holds ${found}, which was erased`);
  }
}
