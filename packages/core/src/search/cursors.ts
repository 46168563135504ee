import { createCipheriv, createDecipheriv } from "node:crypto";
import { TrajectoryError } from "../base/errors.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents, versioned } from "../ports/documents.ts";
import type { SearchPlace } from "./team-search.ts";

const cipher = "aes-256-gcm";
const [keyBytes, nonceBytes, tagBytes] = [32, 12, 16];
/** Every place is padded to this, plus its awaited sessions, so that a cursor's length says nothing of any other. */
const placeChars = 220;
const keyRow = { partition: "search", sort: "cursor-key" };
const keyFormat = versioned<{ key: string }>("The key of search cursors", 1);

export interface SearchCursor {
  place: SearchPlace;
  /** When the first page was asked for. A period such as `today` or `90d` counts from then on every page. */
  startedAt: number;
}

/**
 * Encrypts a search's place, which may be at a session that the caller may not read. A cursor grants nothing: each
 * page checks the caller's rights afresh. It opens only for the `search` that it was made for, such as the caller
 * and the query, so a search that was recorded at its first page cannot turn into another.
 */
export class SearchCursors {
  #key: Buffer | undefined;

  constructor(private readonly backends: Pick<Backends, "control" | "clock" | "random">) {}

  async seal(cursor: SearchCursor, search: string): Promise<string> {
    const nonce = this.backends.random.bytes(nonceBytes);
    const sealer = createCipheriv(cipher, await this.#loadKey(), nonce).setAAD(Buffer.from(search));
    const chars = placeChars + JSON.stringify(cursor.place.awaited ?? []).length;
    const sealed = [sealer.update(JSON.stringify(cursor).padEnd(chars)), sealer.final()];
    return Buffer.concat([nonce, ...sealed, sealer.getAuthTag()]).toString("base64url");
  }

  async open(cursor: string, search: string): Promise<SearchCursor> {
    const key = await this.#loadKey();
    const bytes = Buffer.from(cursor, "base64url");
    try {
      const opener = createDecipheriv(cipher, key, bytes.subarray(0, nonceBytes), {
        authTagLength: tagBytes,
      });
      opener.setAAD(Buffer.from(search)).setAuthTag(bytes.subarray(-tagBytes));
      const json = Buffer.concat([opener.update(bytes.subarray(nonceBytes, -tagBytes)), opener.final()]);
      return JSON.parse(json.toString()) as SearchCursor;
    } catch {
      throw new TrajectoryError(
        "invalid",
        "invalid_request",
        "In the query, cursor must be a nextCursor that this route returned for the same caller and the same search.",
      );
    }
  }

  /** The first search that needs the key makes it. */
  async #loadKey(): Promise<Buffer> {
    if (this.#key) return this.#key;
    const { backends } = this;
    const made = { key: backends.random.bytes(keyBytes).toString("base64") };
    const keys = new Documents({ ...backends, store: backends.control, format: keyFormat });
    const stored = await keys.update(keyRow, (current) => (current ? undefined : made));
    this.#key = Buffer.from((stored ?? made).key, "base64");
    return this.#key;
  }
}
