/** One thing that `trajectory doctor` looked at. */
export type Finding = { check: string; detail: string } & (
  | { status: "ok" }
  /** It could not be checked, or is no fault by itself. */
  | { status: "note"; fix?: string }
  | { status: "problem"; fix: string }
);
