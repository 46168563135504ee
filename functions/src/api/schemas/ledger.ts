import { limits } from "@trajectory/core";
import * as z from "zod";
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
