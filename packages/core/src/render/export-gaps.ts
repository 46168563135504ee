import { plural } from "../base/units.ts";

/** What a finished bundle lacks, in words, from its counts. Empty if it is whole. */
export function describeGaps({ missing = 0, unsealable = 0 }: Record<string, number> = {}): string {
  return [
    missing > 0 && `The log has lost ${plural(missing, "sealed event")}.`,
    unsealable > 0 && `${plural(unsealable, "session")} could not be sealed.`,
  ]
    .filter(Boolean)
    .join(" ");
}
