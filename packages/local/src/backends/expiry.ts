import { expiringExports } from "@trajectory/aws";
import { dayMs } from "@trajectory/core";
import type { Backends } from "@trajectory/core/ports";

/** Deletes old downloads, as the exports bucket's lifecycle rules do in the cloud. */
export async function expireExports(
  { exports, clock }: Pick<Backends, "exports" | "clock">,
  keepDays: number,
): Promise<void> {
  const cutoff = clock.now() - keepDays * dayMs;
  for (const folder of expiringExports) {
    for await (const { key, modifiedAt } of exports.list(folder))
      if (modifiedAt <= cutoff) await exports.delete(key);
  }
}
