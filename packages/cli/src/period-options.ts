import { messageOf } from "@trajectory/core";
import { parsePeriod, type TypedPeriod } from "@trajectory/core/events";
import { type Command, InvalidArgumentError, Option } from "commander";

/** The server reads the date again, by its own clock. Reading it here only makes a wrong one a matter of usage. */
function dateOption(name: keyof TypedPeriod, description: string): Option {
  return new Option(`--${name} <when>`, description).argParser((text: string) => {
    try {
      parsePeriod({ [name]: text }, Date.now());
      return text;
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error).replace(`${name}: `, ""));
    }
  });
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
