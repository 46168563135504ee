import { TrajectoryError } from "@trajectory/core";
import type { Ledger } from "@trajectory/core/ledger";
import type { Entry } from "@trajectory/core/proof";
import { list, type Reply } from "./respond.ts";

/** The size that a request asks for. Only what is signed is served. */
export async function signedSize(ledger: Ledger, wanted: number | undefined): Promise<number> {
  const signed = (await ledger.checkpoint())?.size ?? 0;
  if (wanted === undefined || wanted <= signed) return wanted ?? signed;
  throw new TrajectoryError(
    "invalid",
    "invalid_request",
    `size must be at most the newest checkpoint's, which is ${signed}.`,
  );
}

/** An erase leaf can take 35 KB, and a full page of those would not fit in a response. */
const pageCharsMax = 2_000_000;

export async function leafPage(entries: AsyncIterable<Entry>, limit: number): Promise<Reply> {
  const items: { index: number; leaf: string }[] = [];
  let chars = 0;
  for await (const { index, text } of entries) {
    chars += text.length;
    if (items.length === limit || chars > pageCharsMax) return list("leaves", { items, next: String(index) });
    items.push({ index, leaf: text });
  }
  return list("leaves", { items });
}
