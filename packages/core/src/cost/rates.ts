/** Finds a model's rates in the config, or else in the table that @pydantic/genai-prices bundles. */
import type { ModelPrice, PriceCalculation } from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import { modelKey, type Price, type PricesConfig } from "../config/prices.ts";

/** The library's table carries no date, so this is the day of its release. A test holds the version to the installed one. */
export const priceTable = { version: "0.1.13", date: "2026-10-15" };

/** Dollars for a million tokens, for a request at `timestamp` that had more than `size` input tokens. */
export type RatesOf = (model: string, timestamp: number, size: number) => Partial<Price>;

type Library = typeof import("@pydantic/genai-prices");

const providerPrefix = /^([\w.-]+)[/:](?=.)/;
/** Google's API and LiteLLM's proxy put these before a name. They name no provider. */
const neutralPrefix = /^(?:models|litellm|litellm_proxy)\//;
const bedrockPrefix = /^(?:[a-z-]+\.){1,2}(?=[a-z])/;
const versionSuffix = /(?:[-@]20\d\d-?\d\d-?\d\d)?(?:-v\d+:\d+)?(?:\[\w+\])?$/;

/** A prefix that names no provider of the table, such as `ollama/`, finds nothing: that model may cost anything. */
function lookUp({ calcPrice }: Library, model: string, timestamp: Date): PriceCalculation | null {
  const name = model.replace(neutralPrefix, "");
  const at = (id: string, providerId?: string): PriceCalculation | null =>
    calcPrice({}, id, { timestamp, providerId });
  if (bedrockPrefix.test(name)) return at(name, "aws") ?? at(name);
  const [prefix, provider] = providerPrefix.exec(name) ?? [];
  if (!prefix) return at(name);
  const atProvider = at(name.slice(prefix.length), provider);
  // Otherwise a colon begins a tag of a model that is run locally, as in `deepseek-r1:8b`.
  return atProvider ?? (prefix.endsWith("/") ? (at(name, "openrouter") ?? at(name)) : null);
}

/** The names under which the config may price a model, the most exact first. */
function spellingsOf(name: string): string[] {
  const bare = name.slice(name.lastIndexOf("/") + 1);
  const names = [name, bare, bare.replace(bedrockPrefix, "").replace(/^[a-z_-]+:(?=[a-z])/, "")];
  return names.flatMap((spelling) => [spelling, spelling.replace(versionSuffix, "")]);
}

function rateAt(rate: ModelPrice[string], size: number): number | undefined {
  if (typeof rate !== "object") return rate;
  const reached = rate.tiers.filter(({ start }) => size >= start).sort((a, b) => b.start - a.start);
  return reached[0]?.price ?? rate.base;
}

const listed = new LRUCache<string, { id?: string; prices: ModelPrice }>({ max: 20_000 });

/** Loads the table, which is large. The library asks the network only if told to update it, and is never told to. */
export async function loadRates(config: PricesConfig): Promise<RatesOf> {
  const library = await import("@pydantic/genai-prices");
  const own = new Map(Object.entries(config).map(([name, price]) => [modelKey(name), price]));
  return (model, timestamp, size) => {
    const name = modelKey(model);
    let found = listed.get(`${timestamp} ${name}`);
    if (!found) {
      const calculation = lookUp(library, name, new Date(timestamp));
      found = { id: calculation?.model.id, prices: calculation?.model_price ?? {} };
      listed.set(`${timestamp} ${name}`, found);
    }
    const { id = name, prices } = found;
    for (const spelling of own.size > 0 ? [...spellingsOf(name), modelKey(id)] : []) {
      const price = own.get(spelling);
      if (price) return price;
    }
    return {
      input: rateAt(prices.input_mtok, size),
      cache_read: rateAt(prices.cache_read_mtok, size),
      cache_write: rateAt(prices.cache_write_mtok, size),
      cache_write_1h: rateAt(prices.cache_write_1h_mtok, size),
      output: rateAt(prices.output_mtok, size),
    };
  };
}
