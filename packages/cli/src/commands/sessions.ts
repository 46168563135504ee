import type { Command } from "commander";
import { group } from "../group.ts";
import { addApprovalCommands } from "../sessions/approvals.ts";
import { addExportCommand } from "../sessions/export.ts";
import { addListCommand } from "../sessions/list.ts";
import { addReadingCommands } from "../sessions/reading.ts";
import { addSendCommand } from "../sessions/send.ts";
import { addTimeTravelCommands } from "../sessions/time-travel.ts";

export function addSessionsCommands(program: Command): void {
  const session = group(program, "session");
  addListCommand(session);
  addReadingCommands(session);
  addExportCommand(session);
  addTimeTravelCommands(session);
  addSendCommand(session);
  addApprovalCommands(group(program, "approval"));
}
