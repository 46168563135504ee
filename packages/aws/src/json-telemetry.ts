import type { LogFields, Telemetry } from "@trajectory/core/ports";

/** The member of a log line that names an alarm. The stack's metric filters match on it. */
export const alarmField = "alarm";

/** Writes one JSON object a line. `write` is given each line with its newline. */
export function createJsonTelemetry(write: (line: string) => void): Telemetry {
  const log = (level: string, message: string, fields?: LogFields) =>
    write(`${JSON.stringify({ timestamp: new Date().toISOString(), ...fields, level, message })}\n`);
  return {
    info: (message, fields) => log("INFO", message, fields),
    error: (message, fields) => log("ERROR", message, fields),
    alarm: (name, fields) => log("ERROR", "alarm", { ...fields, [alarmField]: name }),
  };
}
