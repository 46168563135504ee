/** Everything printed passes through here, so that no recorded text can send a terminal a command. */
import { once } from "node:events";
import { stringifyJson, visible } from "@trajectory/core";
import type { Command } from "commander";
import { eraseProgress } from "./progress.ts";

/** A line of the command's result, on stdout. */
export function print(text: string): void {
  eraseProgress();
  process.stdout.write(`${visible(text)}\n`);
}

/** A line for the person and not for a pipe, on stderr. */
export function warn(text: string): void {
  eraseProgress();
  process.stderr.write(`${visible(text)}\n`);
}

/** The escapes that `visible` writes are JSON's own, so the value reads back unchanged. */
export function printJson(value: unknown, indent = 2): void {
  print(stringifyJson(value, indent));
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals<{ json?: boolean }>().json === true;
}

/** Prints `value` with `--json`, and else what `describe` makes of it. */
export function printResult<T>(command: Command, value: T, describe: (value: T) => string): void {
  if (wantsJson(command)) printJson(value);
  else print(describe(value));
}

let onlyStreams = false;

/**
 * A reader such as `head` that has seen enough is no failure. A command that only streams its output then ends. Any
 * other goes on unheard, since its exit status must say whether its work was done.
 */
export function handleOutputErrors(): void {
  process.stderr.on("error", () => undefined);
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") {
      warn(`error: Cannot write the output: ${error.message}`);
      process.exit(1);
    }
    if (onlyStreams) process.exit();
  });
}

/** For a command that only streams its output: waits for a slow reader, so that the output does not pile up in memory. */
export async function drained(): Promise<void> {
  onlyStreams = true;
  if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
}
