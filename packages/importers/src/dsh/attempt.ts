import { asArray, asCount, asObject, asString, isObject, type Json, type JsonObject } from "@trajectory/core";
import { digest, eventIdOf } from "../ids.ts";
import type { Transcript } from "../transcript.ts";
import { type Buckets, growth, noTokens } from "../usage.ts";

export function bucketsOf(usage: Json | undefined): Buckets | undefined {
  if (!isObject(usage)) return undefined;
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = usage;
  return [asCount(inputTokens), asCount(cacheReadTokens), asCount(cacheWriteTokens), asCount(outputTokens)];
}

/** The usage that an `assistant/message` or `assistant/attempt` reports, by itself or in its stream. */
export function reportedUsage(data: JsonObject): Json | undefined {
  const chunks = asArray(data.stream).map((entry) => asObject(asObject(entry).chunk));
  return data.usage ?? chunks.findLast((chunk) => chunk.type === "usage")?.usage;
}

/**
 * The model request that is under way. Its latest usage report wins and its whole message replaces its
 * deltas, so neither is recorded before the message comes or the request is known to be over.
 */
export class Attempt {
  #step: Json = null;
  #retries = 0;
  #counted = noTokens;
  #reported: Buckets | undefined;
  #deltas: string[] = [];

  constructor(
    private readonly transcript: Transcript,
    private readonly agentSessionId: string,
  ) {}

  /** Every row of a request names its turn and step. */
  enter({ turn = null, step = null }: JsonObject): void {
    if (Array.isArray(this.#step) && this.#step[0] === turn && this.#step[1] === step) return;
    this.settle();
    this.#step = [turn, step];
    this.#retries = 0;
    this.#counted = noTokens;
  }

  retry(): void {
    this.settle();
    this.#retries++;
    this.#counted = noTokens;
  }

  report(usage: Json | undefined): void {
    this.#reported = bucketsOf(usage) ?? this.#reported;
  }

  stream(deltas: (Json | undefined)[]): void {
    this.#deltas.push(deltas.map(asString).join(""));
  }

  /** The whole message has come. */
  finish(): void {
    this.#deltas = [];
    this.settle();
  }

  settle(): void {
    const text = this.#deltas.splice(0).join("");
    const { counted, usage } = growth(this.#counted, this.#reported ?? noTokens);
    this.#counted = counted;
    this.#reported = undefined;
    if (!text && !usage) return;
    const key = digest([this.agentSessionId, this.#step, this.#retries]);
    if (text) this.transcript.add(eventIdOf("partial", key), "custom", { name: "unfinished_message", text });
    if (usage) this.transcript.add(eventIdOf("usage", key), "custom", { name: "usage", usage });
  }
}
