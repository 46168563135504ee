import { hash, timingSafeEqual } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Caller, KeyInfo, Role } from "../auth/caller.ts";
import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import type { Trail } from "./trail.ts";

export interface NewKey {
  name: string;
  role: Role;
  projects?: string[];
  expiresAt?: number | null;
}

interface StoredKey {
  info: KeyInfo;
  /** The hash of the whole key. With 192 random bits there is nothing for a slow hash to protect. */
  sha256: string;
}

export const keyPrefix = "traj_";
export const keyIdPattern = /^[0-9a-f]{16}$/;
const keyPattern = /^traj_([0-9a-f]{16})_[0-9a-f]{48}$/;
const partition = "keys";
const keysRememberedMax = 10_000;

export function unauthenticated(detail: string): TrajectoryError {
  return new TrajectoryError("unauthenticated", "unauthenticated", detail);
}

export class Keys {
  readonly #keys: Documents<StoredKey>;
  readonly #remembered = new LRUCache<string, { key: StoredKey; readAt: number }>({
    maxSize: keysRememberedMax,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly backends: Pick<Backends, "control" | "clock" | "random">,
    private readonly trail: Trail,
  ) {
    this.#keys = new Documents({ ...backends, store: backends.control });
  }

  /** Makes a key. Only its hash is stored, so this answer is the only place where the key itself appears. */
  async create(
    { name, role, projects = [], expiresAt = null }: NewKey,
    actor: string,
  ): Promise<KeyInfo & { key: string }> {
    const { clock, random } = this.backends;
    const createdAt = clock.now();
    if (expiresAt !== null && expiresAt <= createdAt) {
      throw new TrajectoryError(
        "invalid",
        "invalid_request",
        "expiresAt is in the past. Give a later time, in Unix milliseconds.",
      );
    }
    const id = random.bytes(8).toString("hex");
    const key = `${keyPrefix}${id}_${random.bytes(24).toString("hex")}`;
    const info: KeyInfo = {
      id,
      name,
      role,
      projects: [...new Set(projects)],
      createdAt,
      createdBy: actor,
      expiresAt,
      revokedAt: null,
    };
    // The trail comes first, so that no key can work without being on it.
    await this.trail.record({
      actor,
      name: "key.created",
      details: { keyId: id, keyName: name, role, projects: info.projects, expiresAt },
    });
    await this.#keys.update({ partition, sort: id }, () => ({ info, sha256: hash("sha256", key) }));
    return { key, ...info };
  }

  async list(limit: number, after?: string): Promise<{ items: KeyInfo[]; next?: string }> {
    const { rows, more } = await this.backends.control.query({ partition, after, limit });
    return {
      items: rows.map((row) => (JSON.parse(row.body) as StoredKey).info),
      next: more ? rows.at(-1)?.sort : undefined,
    };
  }

  async revoke(id: string, actor: string): Promise<KeyInfo> {
    const revokedAt = this.backends.clock.now();
    const stored = await this.#keys.update({ partition, sort: id }, (key) =>
      key?.info.revokedAt === null ? { ...key, info: { ...key.info, revokedAt } } : undefined,
    );
    if (!stored)
      throw new TrajectoryError(
        "not_found",
        "key_not_found",
        `There is no key ${id}. \`trajectory key list\` shows the ids.`,
      );
    this.#remembered.delete(id);
    // Here the trail comes second: a key must be revocable even while the log cannot be written.
    await this.trail.record({
      actor,
      name: "key.revoked",
      id: `key.revoked:${id}`,
      details: { keyId: id, keyName: stored.info.name },
    });
    return stored.info;
  }

  async authenticate(key: string, { fresh } = { fresh: false }): Promise<Caller> {
    const id = keyPattern.exec(key)?.[1];
    if (fresh && id) this.#remembered.delete(id);
    const stored = id === undefined ? undefined : await this.#lookUp(id);
    if (!stored || !timingSafeEqual(Buffer.from(stored.sha256, "hex"), hash("sha256", key, "buffer"))) {
      throw unauthenticated("This key is not known here. Check TRAJECTORY_KEY and the server's URL.");
    }
    const { name, role, projects, expiresAt, revokedAt } = stored.info;
    if (revokedAt !== null) throw unauthenticated("This key was revoked. Ask an admin for a new one.");
    if (expiresAt !== null && expiresAt <= this.backends.clock.now())
      throw unauthenticated("This key has expired. Ask an admin for a new one.");
    return { actor: `key:${name}`, role, projects };
  }

  async #lookUp(id: string): Promise<StoredKey | undefined> {
    const readAt = this.backends.clock.now();
    const known = this.#remembered.get(id);
    if (known && readAt >= known.readAt && readAt - known.readAt < limits.keyCacheMs) return known.key;
    const key = await this.#keys.get({ partition, sort: id });
    if (key) this.#remembered.set(id, { key, readAt });
    return key;
  }
}
