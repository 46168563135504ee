import { durationOf, messageOf } from "@trajectory/core";
import { type Period, parsePeriod, type TypedPeriod } from "@trajectory/core/events";
import { type Command, InvalidArgumentError, Option } from "commander";

function parseAs(name: keyof TypedPeriod, text: string, now: number): Period {
  try {
    return parsePeriod({ [name]: text }, now);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error).replace(`${name}: `, ""));
  }
}

/** The server reads the date again, by its own clock. Reading it here only makes a wrong one a matter of usage. */
function dateOption(name: keyof TypedPeriod, description: string): Option {
  return new Option(`--${name} <when>`, description).argParser((text: string) => {
    parseAs(name, text, Date.now());
    return text;
  });
}

/** An age such as `30d`, or how long ago a date such as `2026-11` began, in milliseconds. */
export function parseAge(text: string): number {
  const now = Date.now();
  const ageMs = durationOf(text) ?? now - (parseAs("to", text, now).to ?? Number.NaN);
  if (ageMs >= 0) return ageMs;
  throw new InvalidArgumentError("Write an age such as 30d, or a date in the past.");
}

/** Adds `--from`, `--to` and `--period`, whose values every route that takes a period reads as they are. */
export function withPeriod(command: Command): Command {
  return command
    .addOption(dateOption("from", "the start, such as 2026-07-01 or 90d; UTC unless it has a zone"))
    .addOption(dateOption("to", "the end, which is not included"))
    .addOption(
      dateOption("period", "the whole of 2026-11, 2026-Q4, yesterday or the last 90d").conflicts([
        "from",
        "to",
      ]),
    );
}
