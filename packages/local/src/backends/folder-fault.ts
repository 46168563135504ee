import { messageOf, TrajectoryError } from "@trajectory/core";

/** Node's errors start with their code. LevelDB's have only the system's wording. */
const noRoom = /^(ENOSPC|EDQUOT)|no space left|not enough space|quota exceeded/i;

/** An error of the file system or of LevelDB, as one that names the data folder and says what to do. */
export function folderFault(data: string, cause: unknown): TrajectoryError {
  if (cause instanceof TrajectoryError) return cause;
  // "Database failed to open" has the system's error as its own cause.
  const reason = messageOf(cause instanceof Error && cause.cause ? cause.cause : cause);
  const [code, message] = noRoom.test(reason)
    ? ["disk_full", `The disk that holds the data folder ${data} is full. Make room on it, and try again.`]
    : [
        "storage_unavailable",
        `The data folder ${data} cannot be used (${reason}). The server must be able to read and write it.`,
      ];
  return new TrajectoryError("unavailable", code, message, {}, { cause });
}
