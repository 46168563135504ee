/** What went wrong, in terms that each front end (HTTP, OTLP, the command line) maps to its own statuses. */
export type ErrorKind =
  | "invalid"
  | "unauthenticated"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "gone"
  | "too_large"
  | "unsupported_media"
  | "overloaded"
  /** Storage did not answer; the same call may succeed later. */
  | "unavailable"
  /** Work was given up, and asking again will not change that. */
  | "failed"
  /** Stored data fails its own checks. */
  | "corrupt"
  /** Stored data was written by a newer release. */
  | "unsupported";

/** A failure whose message is fit to show: it names the cause and, where there is one, the next step. */
export class TrajectoryError extends Error {
  override readonly name = "TrajectoryError";

  constructor(
    readonly kind: ErrorKind,
    /** Stable, for programs. */
    readonly code: string,
    message: string,
    /** Further members of the problem document. */
    readonly extra: Readonly<Record<string, unknown>> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): error is TrajectoryError {
  return error instanceof TrajectoryError && kinds.includes(error.kind);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For data that is sound as far as can be told, but that this release does not understand. */
export function newerRelease(what: string): TrajectoryError {
  const message = `${what} needs a newer release. Upgrade Trajectory.`;
  return new TrajectoryError("unsupported", "unsupported_format", message);
}

export function unsupportedFormat(what: string, version: unknown): TrajectoryError {
  return newerRelease(`${what} has format version ${String(version)}, and`);
}

/** An error as it may be logged: its class, code and place, but no message, which could quote an event. */
export function errorFields(error: unknown): Record<string, string | undefined> {
  if (!(error instanceof Error)) return { error: typeof error };
  const cause = error.cause instanceof Error ? error.cause.name : undefined;
  if (error instanceof TrajectoryError) return { error: error.kind, code: error.code, cause };
  const frames = (error.stack ?? "")
    .slice(String(error).length)
    .trim()
    .split(/\s*\n\s*/);
  return { error: error.name, cause, stack: frames.slice(0, 8).join(" | ") };
}
