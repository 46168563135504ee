import type { Backends } from "@trajectory/core/ports";
import { intercept } from "../support/faults.ts";

/** The same backends, and how many rows of the catalog have been read and written through them. */
export function countingRows(backends: Backends) {
  const rows = { read: 0, written: 0 };
  const counted = intercept(backends, async ({ store, method }, perform) => {
    const result = await perform();
    if (store !== "catalog") return result;
    if (method === "put") rows.written++;
    else rows.read += method === "query" ? result.rows.length : 1;
    return result;
  });
  return { backends: counted, rows };
}
