import { asObject, asString, type Json, type JsonObject } from "../base/json/value.ts";
import type { RecordedEvent } from "../events/event.ts";
import { optionalExcerpt } from "./content.ts";
import type { Marks } from "./facts.ts";
import { addUsage, emptyUsage, type Usage, usagesIn } from "./vocabulary/usage.ts";
import { type Channel, channelOf, customKindOf } from "./vocabulary/words.ts";

/** Changes of model that are remembered, for a restore to go back to. */
const changesMax = 10_000;

/** A session's own tokens, by the model that was billed for them. */
export class TokensByModel {
  /** How many events had a usage object that was read, and how many had one of no known shape. */
  readonly events = { read: 0, unreadable: 0 };
  readonly #tokens = { main: new Map<string | null, Usage>(), logs: new Map<string | null, Usage>() };
  /** From each of these seqs on, the session's config names this model. */
  readonly #changes: [seq: number, model: string | null][] = [];

  add(event: RecordedEvent, { inherited }: Marks = {}): void {
    const { seq, type, toSeq = 0, data } = event;
    if (type === "session.created" || type === "session.config_changed") {
      const { model } = asObject(data.config);
      if (model !== undefined) this.#change(seq, nameOf(model));
    } else if (type === "session.restored") {
      this.#change(seq, this.#changes.findLast(([from]) => from <= toSeq)?.[1] ?? null);
    }
    if (inherited) return;
    if (data.usage !== undefined && data.usage !== null)
      this.events[this.#book(channelOf(data), data, 1) ? "read" : "unreadable"]++;
    if (customKindOf(event) === "retraction") this.#book(channelOf(data), asObject(data.was), -1);
  }

  rows(channel: Channel): (Usage & { model: string | null })[] {
    return [...this.#tokens[channel]]
      .filter(([, usage]) => Object.values(usage).some((tokens) => tokens !== 0))
      .map(([model, usage]) => ({ model, ...usage }));
  }

  get #configured(): string | null {
    return this.#changes.at(-1)?.[1] ?? null;
  }

  #change(seq: number, model: string | null): void {
    if (model === this.#configured) return;
    if (this.#changes.push([seq, model]) >= 2 * changesMax) this.#changes.splice(0, changesMax);
  }

  #book(channel: Channel, data: JsonObject, sign: 1 | -1): boolean {
    const parts = usagesIn(data.usage);
    const tokens = this.#tokens[channel];
    for (const part of parts) {
      const model = nameOf(part.model) ?? nameOf(data.model) ?? this.#configured;
      tokens.set(model, addUsage(tokens.get(model) ?? emptyUsage(), part, sign));
    }
    return parts.length > 0;
  }
}

/** Some agents describe a model with an object. */
function nameOf(model: Json | undefined): string | null {
  const { id, name } = asObject(model);
  return optionalExcerpt(asString(id) ?? asString(name) ?? model);
}
