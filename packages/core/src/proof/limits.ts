export const proofLimits = {
  /** A verdict lists this many problems and purges, and counts the rest. */
  findingsListedMax: 1000,
  /** A manifest or a proof is read whole, so a hostile one must not be endless. */
  documentBytesMax: 256 * 1024 * 1024,
  /** A bundle's report joins a fork's events to this many inherited ones, and holds so many bytes of them in all. */
  inheritedRecordsMax: 500,
  inheritedBytesMax: 128 * 1024 * 1024,
  sessionsAtOnce: 8,
} as const;
