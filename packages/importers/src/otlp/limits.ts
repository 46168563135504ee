export const otlpLimits = {
  /** Spans or log records in one request. The Collector's batches hold 8,192 unless told. */
  requestItemsMax: 20_000,
  /** Protobuf fields in one request. Two bytes make one, so the body's size alone bounds no memory. */
  requestFieldsMax: 2_000_000,
  /** What one request's events may add up to. A resource is stored in each session that it reaches. */
  requestEventCharsMax: 64 * 2 ** 20,
  valueNestingMax: 60,
  /** How far apart two spans may be and still count as wrapper and wrapped. */
  ancestorHopsMax: 64,
  /** The messages of one span that are compared with those of its wrappers. */
  spanTellsMax: 16,
  nameCharsMax: 500,
} as const;
