const KiB = 1024;
const MiB = 1024 * KiB;

export const secondMs = 1000;
export const minuteMs = 60 * secondMs;
export const hourMs = 60 * minuteMs;
export const dayMs = 24 * hourMs;

export const limits = {
  // What a client may send.
  eventBytesMax: 4_000_000,
  requestEventsMax: 1000,
  requestWireBytesMax: 4 * MiB,
  requestInflatedBytesMax: 16 * MiB,
  nestingMax: 200,
  sessionEventsMax: 1_000_000,
  nameCharsMax: 128,
  queryCharsMax: 1000,
  searchCursorCharsMax: 4000,
  reasonCharsMax: 10_000,
  keyProjectsMax: 100,
  /** Spans or log records in one OTLP request. The Collector's batches hold 8,192 by default. */
  otlpRequestItemsMax: 20_000,
  /** Protobuf fields in one OTLP request. A field can take two bytes, so the body's size alone does not bound memory. */
  otlpRequestFieldsMax: 2_000_000,
  /** What the events of one OTLP request may add up to. A resource is stored in each session that it reaches. */
  otlpRequestEventCharsMax: 64 * MiB,
  otlpValueDepthMax: 60,
  /** The legal holds on one session, with their reasons, as JSON. They share one table item. */
  sessionHoldsBytesMax: 350_000,

  // Rules.
  pathCharsMax: 4096,
  rulesMax: 1000,
  ruleReasonCharsMax: 1000,
  /** How long a person has to answer a rule's request. */
  askSecondsDefault: 300,
  askSecondsMax: 86_400,

  // What `import`, `watch` and `hook` read.
  /** One line, array element or document of a log. It is held in memory whole. */
  importRecordBytesMax: 128 * MiB,
  /** Well past what the server takes, and well short of what would overflow the stack. */
  importNestingMax: 500,

  // What a client gets. Lambda returns 6 MiB, and base64 takes a third more.
  responseBytesMax: 4_500_000,
  recordBytesMax: 4_400_000,
  pageEventsMax: 1000,
  pageEventsDefault: 100,
  listItemsMax: 1000,
  listItemsDefault: 50,
  waitSecondsMax: 25,
  downloadLinkSeconds: 300,
  titleCharsMax: 300,
  /** A state lists this many of the oldest pending approvals, and of the newest calls with no result. */
  stateItemsMax: 1000,
  /** The config that a state holds, as JSON text. Keys that would take it past this are left out. */
  stateConfigCharsMax: 4_000_000,
  /** Rows in each of a report's lists. Counts and paths are never cut. */
  reportRowsMax: 2000,
  /** The models of one session that are told apart, and its rows of tokens: one for each model, day and size of request. */
  sessionModelsMax: 100,
  tokenRowsMax: 3000,
  tokenRowsOfDayMax: 200,
  /** The runs of events that one request may price, and the sessions that it looks at to add subagents' cost. */
  costRunsMax: 500,
  subagentsMax: 500,
  /** What a report or a state shows of a command, a path list or a message. */
  summaryCharsMax: 200,
  /** A late result or decision finds its call or request among this many open ones, and this many settled ones. */
  openItemsMax: 100_000,
  settledItemsMax: 20_000,

  // Team exports and their verification.
  /** A larger table goes on in a further file, so that one worker can put each file together. */
  exportFileBytesMax: 8192 * MiB,
  /** A larger session is split between workers. */
  exportSessionBytesMax: 2048 * MiB,
  /** Across such a split, a call is joined only to approvals and results within this many events. */
  exportJoinEventsMax: 5000,
  /** An export with no progress for this long has failed: no queue delivers a task for longer. */
  exportStallMs: 12 * hourMs,
  /** A bundle up to this size is also stored as one zip, for the viewer. The command zips one of any size itself. */
  storedZipBytesMax: 1024 * MiB,
  /** What a zip can count without Zip64, which its writer uses only for size. */
  zipFilesMax: 65_534,
  /** Rows in each list of the Markdown report. */
  exportListRowsMax: 25,
  /** A leaf is the smallest unit that can be verified alone, so damage is located to within this many events. */
  leafEventsMax: 10_000,
  pageLeavesMax: 1000,
  /** The longest seal interval and an hour. A leaf that is dated further from its events' arrival is misdated. */
  sealLagMsMax: 25 * hourMs,
  /** A seal refuses a clock that is this far past both the newest leaf and the newest event that it seals. */
  sealClockJumpMsMax: 45 * dayMs,
  /** It also refuses a clock that is this far past the newest leaf, whatever the events say. */
  sealIdleMsMax: 330 * dayMs,
  /** A ledger that is dated this far past a seal's clock raises an alarm, and periods then go by arrival. */
  sealAheadMsMax: hourMs,
  /** A refused clock is accepted once it has run on for this long. */
  sealClockConfirmMs: 10 * minuteMs,
  /** A seal names this many damaged sessions, and counts the rest. */
  unsealableSessionsListedMax: 100,
  /** A verdict lists this many problems and purges, and counts the rest. */
  verdictItemsMax: 1000,
  /** `verify --report` joins a fork's events to this many inherited ones, and holds this much of them in all. */
  reportInheritedEventsMax: 500,
  reportInheritedBytesMax: 128 * MiB,

  // What fits in the gateway's 30 seconds.
  /** A filtered read returns what it has, with a cursor, after this long. */
  scanMsMax: 10 * secondMs,
  /** A search of the team starts on nothing new after this long, so that its client can show progress. */
  searchMsMax: 3 * secondMs,
  /** It looks this far for the rest of a call. In a session of up to this many bytes, it then looks everywhere. */
  searchJoinEventsMax: 5000,
  searchJoinBytesMax: 32 * MiB,
  appendMsMax: 20 * secondMs,
  /** A fork, export, report or context of more than this becomes a job. Each event counts 400 bytes more. */
  inlineWorkBytesMax: 192 * MiB,
  /** Appends that may wait for one session in one process. */
  sessionQueueMax: 512,

  // Webhooks.
  /** How long a receiver has to answer. */
  webhookMsMax: 10 * secondMs,
  /** In each window a webhook gets this many messages on one topic, and this many of them from one session. */
  webhookWindowMs: 5 * minuteMs,
  webhookMessagesMax: 60,
  webhookSessionMessagesMax: 20,
  /** An event that arrives this long after it happened is not announced. */
  webhookHistoryMs: hourMs,
  /** Nor is one that its projection reaches this long after it arrived. */
  webhookLagMsMax: dayMs,

  // Storage.
  /** Whatever the config allows, so that one segment is written well within a job. */
  segmentBytesMax: 256 * MiB,
  cleanSessionsMax: 200,
  /** How far point-in-time recovery reaches. */
  backupDays: 35,

  // One request to erase events. Their copies in forks are not counted.
  erasureSessionsMax: 20,
  erasureEventsMax: 500,
  /** With the overflow events that carry their content. */
  erasureRecordsMax: 1000,
  /** The reason is in the ledger, in each leaf of the erasure. */
  erasureReasonCharsMax: 500,

  // A writer with an old head must never put into the gap of a deleted commit. So the time for which
  // a head is remembered, plus the longest request or job, must stay below the age at which commits go.
  headTrustMs: 5 * minuteMs,
  jobMsMax: 15 * minuteMs,
  trimDelayMs: hourMs,
  lifecycleEveryMs: 30 * minuteMs,

  /** How long another process may go on accepting a revoked key. */
  keyCacheMs: 5 * secondMs,
  /** An agent counts as listening to a session for this long after it last said so. */
  listenerLeaseMs: minuteMs,
} as const;
