import { TrajectoryError } from "@trajectory/core";
import { roles } from "@trajectory/core/auth";
import { parseTimestamp } from "@trajectory/core/events";
import type { DSHClient, KeyInfo, Role } from "@trajectory/sdk";
import { type Command, InvalidArgumentError } from "commander";
import { connect } from "../connection.ts";
import { group } from "../group.ts";
import { printList } from "../terminal/listing.ts";
import { printResult, wantsJson, warn } from "../terminal/output.ts";
import type { Column } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { choiceOption, collect, parseDuration, UsageError } from "../usage.ts";

function statusOf({ revokedAt, expiresAt }: KeyInfo): string {
  if (revokedAt) return "revoked";
  return expiresAt && expiresAt <= Date.now() ? "expired" : "active";
}

const columns: Column<KeyInfo>[] = [
  { title: "ID", value: ({ id }) => id },
  { title: "NAME", value: ({ name }) => name },
  { title: "ROLE", value: ({ role }) => role },
  { title: "PROJECTS", value: ({ projects }) => projects.join(",") },
  { title: "CREATED", value: ({ createdAt }) => formatTime(createdAt) },
  { title: "EXPIRES", value: ({ expiresAt }) => (expiresAt ? formatTime(expiresAt) : "never") },
  { title: "STATUS", value: statusOf },
];

/** A duration from now, a day (from its start in UTC) or a time with a zone. */
function parseExpiry(text: string): number {
  if (/^[\d. ]+[a-z]$/i.test(text.trim())) return Date.now() + parseDuration(text);
  const parsed = parseTimestamp(text.trim().replace(/^\d{4}-\d\d-\d\d$/, "$&T00:00Z"));
  if ("ms" in parsed) return parsed.ms;
  throw new InvalidArgumentError("Write it like 90d, 2030-01-31 or 2030-01-31T12:00Z, before the year 2101.");
}

interface CreateOptions {
  name: string;
  role: Role;
  project?: string[];
  expires?: number;
}

export function addKeysCommands(program: Command): void {
  const key = group(program, "key");
  key
    .command("create")
    .description("make a key, and print it this once")
    .requiredOption("--name <name>", "who uses it; keys with the same name are the same actor")
    .addOption(choiceOption("--role <role>", "what it may do", roles).makeOptionMandatory())
    .option("--project <project>", "a project that it belongs to; may be repeated", collect)
    .option("--expires <when>", "a duration such as 90d, or a date such as 2030-01-31", parseExpiry)
    .action(async ({ name, role, project, expires }: CreateOptions, command: Command) => {
      const made = await connect(command).createKey({ name, role, projects: project, expiresAt: expires });
      // Only the key goes to stdout, so that a script can capture it.
      if (!wantsJson(command)) warn(`Made ${role} key ${made.id} for ${made.name}. It is not shown again.`);
      printResult(command, made, () => made.key);
    });
  key
    .command("list")
    .description("list keys, without their secrets")
    .action((_options: unknown, command: Command) =>
      printList(command, connect(command).listKeys(), columns, { none: "No keys." }),
    );
  key
    .command("revoke")
    .description("stop a key from working")
    .argument("<key>", "its id, or its name if only one active key has it")
    .action(async (given: string, _options: unknown, command: Command) => {
      const client = connect(command);
      const revoked = await client.revokeKey(await keyIdOf(client, given));
      printResult(command, revoked, ({ id, name }) => `Revoked key ${id} of ${name}.`);
    });
}

async function keyIdOf(client: DSHClient, given: string): Promise<string> {
  const named: string[] = [];
  for await (const key of client.listKeys()) {
    if (key.id === given) return given;
    if (key.name === given && statusOf(key) === "active") named.push(key.id);
  }
  const [only, ...others] = named;
  if (others.length > 0)
    throw new UsageError(`Several keys have that name. Give one id: ${named.join(", ")}.`);
  if (only) return only;
  // What was given is not repeated, in case it is the secret itself.
  const message = "No key has that id, and no active key that name. See `trajectory key list`.";
  throw new TrajectoryError("not_found", "key_not_found", message);
}
