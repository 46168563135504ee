import { plural } from "@trajectory/core";
import { sessionPath } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { printResult } from "../terminal/output.ts";
import { UsageError } from "../usage.ts";
import { failOnFailures, runJob } from "./jobs.ts";

export async function archiveSessions(
  id: string | undefined,
  { olderThan }: { olderThan?: number },
  command: Command,
): Promise<void> {
  if ((id === undefined) === (olderThan === undefined))
    throw new UsageError("Give either a session's id or --older-than.");
  const path = id === undefined ? "/v1/archive" : sessionPath(id, "/archive");
  const result = await runJob<{ archived: number }>(connect(command), "Archiving", path, {
    olderThanMs: olderThan,
  });
  printResult(command, result, ({ archived, failed, complete }) =>
    id !== undefined && archived === 0 && complete && failed?.length === 0
      ? `${id} is already archived.`
      : `Archived ${plural(archived, "session")}.`,
  );
  failOnFailures(result);
}
