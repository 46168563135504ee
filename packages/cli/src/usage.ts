/** Parsers for options' values. Each is given to commander, which names the option in its message. */

import { durationOf } from "@trajectory/core";
import { InvalidArgumentError, Option } from "commander";

/** The command was typed wrongly, so it exits with 2. */
export class UsageError extends Error {}

/** `30d`, `12h`, `5m` or `90s`, in milliseconds. */
export function parseDuration(text: string): number {
  const ms = durationOf(text);
  if (ms !== undefined) return ms;
  throw new InvalidArgumentError("Write a number and a unit (s, m for minutes, h or d), such as 30d.");
}

/** A whole number, zero or more. */
export function parseCount(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError("Write a whole number, such as 20.");
}

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Write a port from 1 to 65535, or 0 for any free one.");
}

/** For an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** An option that takes one of a few words, in any letter case. */
export function choiceOption(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser((text: string) => {
    const choice = text.trim().toLowerCase();
    if (choices.includes(choice)) return choice;
    throw new InvalidArgumentError(`Choose one of ${choices.join(", ")}.`);
  });
}
