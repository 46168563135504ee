import { messageOf } from "@trajectory/core";
import { CommanderError } from "commander";
import { createProgram } from "./program.ts";
import { handleOutputErrors, warn } from "./terminal/output.ts";
import { UsageError } from "./usage.ts";

handleOutputErrors();

try {
  await createProgram().parseAsync();
} catch (error) {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    warn(`error: ${process.env.TRAJECTORY_DEBUG && error instanceof Error ? error.stack : messageOf(error)}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
