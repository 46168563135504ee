const KiB = 1024;
const MiB = 1024 * KiB;

export const importLimits = {
  /** One line, array element or document. It is held in memory whole. */
  valueBytesMax: 128 * MiB,
  /** Well past what the server takes, and well short of what would overflow the stack. */
  nestingMax: 500,
  /** Tool arguments that nest deeper stay the text that they came as. */
  argumentsNestingMax: 100,
  chunkBytes: 256 * KiB,
  /** How much of a file's start shows whether it is JSON Lines. */
  layoutBytes: 4 * KiB,
  /** How far into a file its format must have shown. */
  detectionValuesMax: 10_000,
  detectionBytesMax: 32 * MiB,
  /** How far into a transcript its first message is looked for, to compare it with its neighbours. */
  openingBytesMax: 4 * MiB,
  openingsCached: 10_000,
  listingsCached: 64,
  /** The reference decoder's own default. */
  zstdWindowBytesMax: 128 * MiB,
} as const;
