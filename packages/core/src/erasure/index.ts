/** Erases single events: from every answer at once, and from storage afterwards. */

export { eraseEvents } from "./erase.ts";
export { findText, type TextHit, textCursorPattern } from "./find-text.ts";
export { finishErasures } from "./job.ts";
export { type ErasurePreview, previewErasure } from "./preview.ts";
export { ErasureRegistry, erasureIdPattern } from "./registry.ts";
export { type ErasureStatus, type ErasureSummary, erasureStates, statusOf, summaryOf } from "./status.ts";
export type { NamedEvents } from "./targets.ts";
