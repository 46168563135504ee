import { asObject, asString, type Json, type JsonObject } from "../base/json/value.ts";
import { dayMs, limits } from "../base/limits.ts";
import type { RecordedEvent } from "../events/event.ts";
import { optionalExcerpt } from "./content.ts";
import type { Marks } from "./facts.ts";
import { halfHourMs, rowSize, rowTime, type StoredTokens, TokenTable, tokenRow } from "./token-table.ts";
import { usagesIn } from "./vocabulary/usage.ts";
import { type Channel, channelOf, customKindOf } from "./vocabulary/words.ts";

/** Changes of model that are remembered, for a restore to go back to. */
const changesMax = 1000;

/** What a snapshot keeps of a `TokensByModel`. */
export interface StoredModels extends Partial<Record<Channel, StoredTokens>> {
  /** From each of these seqs on, the session's config names this model. */
  changes: [seq: number, model: string | null][];
  /** The size of each model's latest request. */
  sizes?: [model: string, size: number][];
}

/** A session's own tokens, by the model that was billed for them. */
export class TokensByModel {
  /** How many events had a usage object that was read, and how many had one of no known shape or were erased. */
  readonly events = { read: 0, unreadable: 0 };
  readonly #tokens = { main: new TokenTable(), logs: new TokenTable() };
  readonly #changes: StoredModels["changes"];
  readonly #sizes: Map<string, number>;
  readonly #rows = new Set<string>();
  readonly #rowsOfDay = new Map<number, number>();

  constructor(from?: StoredModels) {
    this.#changes = [...(from?.changes ?? [])];
    this.#sizes = new Map(from?.sizes);
    for (const channel of ["main", "logs"] as const) {
      this.#tokens[channel].add(from?.[channel]);
      for (const [model, ...rows] of from?.[channel] ?? [])
        for (const [time, size] of rows) if (model !== null) this.#admits(model, time, size);
    }
  }

  /** Returns what the event adds to its channel. */
  add(event: RecordedEvent, { inherited }: Marks = {}): StoredTokens {
    const { seq, type, toSeq = 0, timestamp, data } = event;
    if (type === "session.created" || type === "session.config_changed") {
      const { model } = asObject(data.config);
      // An erased event may have named another model, which is then not known.
      if (model !== undefined || event.erased) this.#change(seq, nameOf(model));
    } else if (type === "session.restored") {
      this.#change(seq, this.#changes.findLast(([from]) => from <= toSeq)?.[1] ?? null);
    }
    if (inherited) return [];
    if (event.erased) this.events.unreadable++;
    const billed = this.#billed(data, timestamp, 1);
    if (data.usage !== undefined && data.usage !== null)
      this.events[billed.length > 0 ? "read" : "unreadable"]++;
    const all =
      customKindOf(event) === "retraction"
        ? billed.concat(this.#billed(asObject(data.was), timestamp, -1))
        : billed;
    this.#tokens[channelOf(data)].add(all);
    return all;
  }

  /** The model that an event names, or else the one in the config when the last event was added. */
  of({ data }: RecordedEvent): string | null {
    return nameOf(data.model) ?? this.#configured;
  }

  tokens(channel: Channel): StoredTokens {
    return this.#tokens[channel].stored;
  }

  get stored(): StoredModels {
    return {
      changes: this.#changes,
      sizes: [...this.#sizes],
      main: this.tokens("main"),
      logs: this.tokens("logs"),
    };
  }

  get #configured(): string | null {
    return this.#changes.at(-1)?.[1] ?? null;
  }

  #change(seq: number, model: string | null): void {
    if (model === this.#configured) return;
    if (this.#changes.push([seq, model]) >= 2 * changesMax) this.#changes.splice(0, changesMax);
  }

  #billed(data: JsonObject, timestamp: number, sign: 1 | -1): StoredTokens {
    return usagesIn(data.usage).map((part) => {
      const model = nameOf(part.model) ?? nameOf(data.model) ?? this.#configured;
      if (model !== null) {
        const time = rowTime(model, timestamp);
        // A usage with no input is the rest of a response that was reported as it grew.
        const { input_tokens, requests = 1 } = part;
        const size = input_tokens > 0 ? rowSize(input_tokens / requests) : (this.#sizes.get(model) ?? 0);
        if (this.#admits(model, time, size)) {
          this.#sizes.set(model, size);
          return [model, tokenRow(time, size, part, sign)];
        }
      }
      return [null, tokenRow(0, 0, part, sign)];
    });
  }

  /** Whether a row exists or fits. Tokens past the limits are counted without their model, and so have no price. */
  #admits(model: string, time: number, size: number): boolean {
    const key = `${time} ${size} ${model}`;
    if (this.#rows.has(key)) return true;
    const day = Math.floor((time * halfHourMs) / dayMs);
    const ofDay = this.#rowsOfDay.get(day) ?? 0;
    if (this.#rows.size >= limits.tokenRowsMax || ofDay >= limits.tokenRowsOfDayMax) return false;
    if (!this.#sizes.has(model) && this.#sizes.size >= limits.sessionModelsMax) return false;
    this.#rows.add(key);
    this.#rowsOfDay.set(day, ofDay + 1);
    return true;
  }
}

/** Some agents describe a model with an object. */
function nameOf(model: Json | undefined): string | null {
  const { id, name } = asObject(model);
  return optionalExcerpt(asString(id) ?? asString(name) ?? model);
}
