import { stringifyJson, withSortedKeys } from "@trajectory/core";
import { sessionIdPattern } from "@trajectory/core/events";

/** 80 bits of a hash of a JSON value, whatever its white space, escapes and order of keys were. */
export function digest(value: unknown): string {
  // Loaded at its first use, because the guard names sessions with this file, and seldom needs a hash.
  const { hash } = process.getBuiltinModule("node:crypto");
  return hash("sha256", stringifyJson(withSortedKeys(value)), "buffer").toString("hex", 0, 10);
}

/** An agent's own session id if the server takes it, or else one that resembles it and is as distinct. */
export function sessionIdOf(name: string): string {
  if (sessionIdPattern.test(name)) return name;
  const words = name.slice(0, 80).match(/[A-Za-z0-9]+/g) ?? [];
  return [...words, digest(name)].join("-");
}

/** A Claude Code subagent has no session id of its own. */
export const subagentSessionId = (root: string, agentId: string): string =>
  sessionIdOf(`${root}.agent-${agentId}`);

/** The id under which our plugin hands DeepSeek Harness a message that is an event of the session already. */
export const sentMessageId = (eventId: string): string => `trajectory-sent:${eventId}`;

/** The event that such a message repeats. */
export const eventOfSentMessage = (id: unknown): string | undefined =>
  typeof id === "string" ? /^trajectory-sent:(.+)/.exec(id)?.[1] : undefined;

const plainKey = /^[\w.-]{1,80}$/;

/** `kind:key`, with a hash in place of a key that is not a short plain word, such as a whole record. */
export function eventIdOf(kind: string, key: unknown): string {
  const id = `${kind}:${typeof key === "string" && plainKey.test(key) ? key : digest(key)}`;
  // V8 keeps a whole line in memory for as long as a slice of it is, and ids are kept, so this copies the id.
  return Buffer.from(id, "latin1").toString("latin1");
}

/** Numbers the repeats of an id, so that a record which a file holds twice is kept twice. */
export class Occurrences {
  readonly #counts = new Map<string, number>();

  has(id: string): boolean {
    return this.#counts.has(id);
  }

  next(id: string): string {
    this.#counts.set(id, (this.#counts.get(id) ?? 0) + 1);
    return this.latest(id);
  }

  latest(id: string): string {
    const count = this.#counts.get(id) ?? 1;
    return count === 1 ? id : `${id}:${count}`;
  }
}
