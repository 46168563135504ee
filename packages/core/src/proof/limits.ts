export const proofLimits = {
  /** A verdict lists this many problems and purges, and counts the rest. */
  findingsListedMax: 1000,
  /** A manifest or a proof is read whole, so a hostile one must not be endless. */
  documentBytesMax: 256 * 1024 * 1024,
  sessionsAtOnce: 8,
} as const;
