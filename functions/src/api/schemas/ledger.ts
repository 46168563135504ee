import { limits, TrajectoryError } from "@trajectory/core";
import type { Ledger } from "@trajectory/core/ledger";
import type { Entry } from "@trajectory/core/proof";
import * as z from "zod";
import type { Reply } from "../respond.ts";
import { list } from "../respond.ts";
import type { RouteResponse } from "../route.ts";
import { cursor, pageLimit, wholeNumber } from "./requests.ts";
import { listOf } from "./responses.ts";

export const hashesSchema = z.array(z.string()).describe("Base64 hashes, from the leaves up.");

export const sizeQuery = wholeNumber(0)
  .optional()
  .describe("The ledger at this size. Defaults to the newest checkpoint's.");

export const leavesQuery = z.object({
  start: wholeNumber(0).default(0).describe("The lowest index."),
  size: sizeQuery,
  limit: pageLimit(limits.pageLeavesMax, limits.pageLeavesMax),
  cursor: cursor(/^\d{1,15}$/),
});

export const leavesResponse: RouteResponse = {
  description: "Leaves in the ledger's order.",
  schema: listOf(
    "leaves",
    z.object({ index: z.int(), leaf: z.string().describe("The exact text that the tree hashes.") }),
  ),
};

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
