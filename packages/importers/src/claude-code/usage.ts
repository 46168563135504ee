import { asArray, asCount, asObject, type Json, type JsonObject } from "@trajectory/core";
import { eventIdOf } from "../ids.ts";
import { type Buckets, growth, noTokens, type Usage } from "../usage.ts";
import { synthetic } from "./rows.ts";

/** Counts each response's tokens once, although every row of the response repeats its usage so far. */
export class ClaudeUsage {
  readonly #counted = new Map<string, Buckets>();
  readonly #hourWrites = new Map<string, number>();

  /** What this row adds to the tokens of the model that answered. */
  main(row: JsonObject): Usage | undefined {
    if (!isBilled(row)) return undefined;
    const reported = asObject(asObject(row.message).usage);
    const usage = this.#added(responseOf(row), reported);
    const requests = asArray(reported.iterations).filter((part) => asObject(part).type === "message").length;
    const isSum = requests > 1 && !asArray(reported.iterations).map(asObject).some(isFallback);
    return usage && isSum ? { ...usage, requests } : usage;
  }

  /**
   * What this row adds in iterations that the main counts leave out: an advisor's, a compaction's, and an
   * attempt that a model declined before another took over. One that declined before any output is billed
   * only in some cases, which the usage does not show, so it is not counted.
   */
  others(row: JsonObject): { id: string; usage: Usage; model: Json | undefined }[] {
    if (!isBilled(row)) return [];
    const message = asObject(row.message);
    const iterations = asArray(asObject(message.usage).iterations).map(asObject);
    const answering = iterations.some(isFallback) ? "fallback_message" : "message";
    return iterations.flatMap((iteration, index) => {
      const { type = "message", model = message.model, output_tokens } = iteration;
      if (type === answering || (type === "message" && !output_tokens)) return [];
      const id = eventIdOf("usage", [responseOf(row), index]);
      const usage = this.#added(id, iteration);
      return usage ? [{ id, usage, model }] : [];
    });
  }

  #added(key: string, reported: JsonObject): Usage | undefined {
    const { counted, usage } = growth(this.#counted.get(key) ?? noTokens, [
      asCount(reported.input_tokens),
      asCount(reported.cache_read_input_tokens),
      asCount(reported.cache_creation_input_tokens),
      asCount(reported.output_tokens),
    ]);
    this.#counted.set(key, counted);
    const before = this.#hourWrites.get(key) ?? 0;
    const hourWrites = asCount(asObject(reported.cache_creation).ephemeral_1h_input_tokens);
    if (!usage || hourWrites <= before) return usage;
    this.#hourWrites.set(key, hourWrites);
    return { ...usage, cache_write_1h_tokens: hourWrites - before };
  }
}

const isFallback = ({ type }: JsonObject): boolean => type === "fallback_message";

const isBilled = (row: JsonObject): boolean =>
  row.type === "assistant" && asObject(row.message).model !== synthetic;

export const responseOf = (row: JsonObject): string =>
  eventIdOf("response", asObject(row.message).id ?? row.requestId ?? row.uuid);
