import { createInterface } from "node:readline";
import { visible } from "@trajectory/core";

/** Asks on stderr and reads one line. Anything but yes means no, and so does the end of the input. */
export async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${visible(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value = "", done } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (done || !process.stdin.isTTY) process.stderr.write("\n");
  return /^y(es)?$/i.test(value.trim());
}
