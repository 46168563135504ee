export const viewerLimits = {
  // The list of a session's steps holds a window of its events, and never all of them.
  pageEvents: 100,
  windowEventsMax: 300,
  /** Loaded before an event that is jumped to, so that it has its context. */
  leadEvents: 20,
  /** The next page is fetched when the window's edge is this near the screen's. */
  prefetchPx: 900,
  /** What the scroll bar gives to an event that is not loaded. */
  unloadedEventPx: 32,
  /** Firefox lays out nothing taller than 17 million pixels. */
  listPxMax: 8_000_000,

  // The timeline draws every event of a stretch this small, and samples a larger one.
  outlineEventsMax: 2000,
  outlineBytesMax: 8_000_000,
  outlineSamples: 24,
  outlineSampleEvents: 40,
  outlineKeptEventsMax: 50_000,
  zoomEventsMin: 10,

  // Laying out text is what makes a page freeze, so long text is shown a piece at a time.
  summaryChars: 240,
  /** A command this short fits in a row's first line, and is not repeated under it. */
  glanceChars: 24,
  foldedChars: 1500,
  foldedLines: 14,
  unfoldChars: 20_000,
  unfoldLines: 500,
  highlightsMax: 200,
  markdownDepthMax: 24,
  imagesMax: 12,
  diffCharsMax: 200_000,
  diffEditsMax: 500,

  tableRows: 50,
  typingMs: 250,
  scrollSettleMs: 80,
  toastMs: 5000,
} as const;
