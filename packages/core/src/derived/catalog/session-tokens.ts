/** Where a session's tokens are kept for lists: in its entry while they are few, and otherwise in a row of their own. */
import type { Backends } from "../../ports/backends.ts";
import { Documents, versioned } from "../../ports/documents.ts";
import type { RowKey } from "../../ports/rows.ts";
import type { Summary } from "../../session/summary.ts";
import { tokenChannel } from "../../session/tally.ts";
import type { StoredTokens } from "../../session/token-table.ts";
import { indexShardOf, type Listing } from "../entry.ts";

/** About what an entry saves by storing its counters by position. It holds one model's day, in three sizes of request. */
const inEntryCharsMax = 170;

interface TokensRow {
  generation: number;
  through: number;
  tokens: StoredTokens;
}

const format = versioned<TokensRow>("A session's tokens", 1);
const keyOf = (id: string): RowKey => ({ partition: `tokens${indexShardOf(id)}`, sort: id });
const tokensOf = ({ models, tally }: Summary): StoredTokens => models.tokens(tokenChannel(tally));

export function listedTokens(summary: Summary): Pick<Listing, "tokens" | "fromTelemetry"> {
  const tokens = tokensOf(summary);
  if (tokens.length === 0) return {};
  return {
    tokens: JSON.stringify(tokens).length <= inEntryCharsMax ? tokens : "apart",
    ...(tokenChannel(summary.tally) === "logs" && { fromTelemetry: true }),
  };
}

export class SessionTokens {
  readonly #rows: Documents<TokensRow>;

  constructor(private readonly backends: Backends) {
    this.#rows = new Documents({ ...backends, store: backends.catalog, format });
  }

  async of(id: string, { tokens = [] }: Listing): Promise<StoredTokens> {
    if (tokens !== "apart") return tokens;
    const row = await this.backends.catalog.get(keyOf(id));
    return row ? format.parse(row.body).tokens : [];
  }

  /** Writes the row, unless a later projection has. */
  async keepApart(id: string, summary: Summary, generation: number, through: number): Promise<void> {
    await this.#rows.update(keyOf(id), (row) =>
      row && (row.generation - generation || row.through - through) >= 0
        ? undefined
        : { generation, through, tokens: tokensOf(summary) },
    );
  }

  remove(id: string): Promise<void> {
    return this.backends.catalog.delete(keyOf(id));
  }
}
