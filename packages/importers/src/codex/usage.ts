import { asCount, asObject, isObject, type Json, type JsonObject } from "@trajectory/core";
import { digest, eventIdOf } from "../ids.ts";
import type { Usage } from "../usage.ts";

/** A request's two reports stand a few rows apart, so only this many wait for their repeat. */
const unpairedMax = 16;

/**
 * Finds each request's tokens once. A `token_usage_record` reports every request, compactions included, but
 * older releases write none. A `token_count` repeats most requests, several times over.
 */
export class CodexUsage {
  readonly #responses = new Set<string>();
  #total: string | undefined;
  /** Reports that were counted, and that no row of the other kind has repeated yet. */
  readonly #unpaired: { kind: string; tokens: string }[] = [];

  /** The tokens that this row adds, and their model if the row names it. */
  of(row: JsonObject, payload: JsonObject): { usage: Usage; model?: Json } | undefined {
    if (row.type === "token_usage_record") {
      const response = eventIdOf("response", payload.response_id ?? row);
      if (this.#responses.has(response)) return undefined;
      this.#responses.add(response);
      const usage = this.#unlessRepeated("record", asObject(payload.usage));
      return usage && { usage, ...(payload.model && { model: payload.model }) };
    }
    if (payload.type !== "token_count" || !isObject(payload.info)) return undefined;
    const total = digest(payload.info.total_token_usage);
    if (total === this.#total) return undefined;
    this.#total = total;
    const usage = this.#unlessRepeated("count", asObject(payload.info.last_token_usage));
    return usage && { usage };
  }

  #unlessRepeated(kind: string, reported: JsonObject): Usage | undefined {
    const usage = {
      input_tokens: asCount(reported.input_tokens),
      cache_read_tokens: asCount(reported.cached_input_tokens),
      output_tokens: asCount(reported.output_tokens),
    };
    const tokens = Object.values(usage).join();
    const first = this.#unpaired.findIndex((other) => other.kind !== kind && other.tokens === tokens);
    if (first >= 0) {
      this.#unpaired.splice(first, 1);
      return undefined;
    }
    if (this.#unpaired.push({ kind, tokens }) > unpairedMax) this.#unpaired.shift();
    return { ...usage, cache_write_tokens: asCount(reported.cache_write_input_tokens) || undefined };
  }
}
