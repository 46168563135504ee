import { readFile } from "node:fs/promises";
import { resolve, sep } from "node:path";
import { asObject, messageOf } from "@trajectory/core";
import type { Command } from "commander";
import { writeFileAtomically } from "../atomic-file.ts";
import { includedFolder } from "../capture/included.ts";
import { serverUrl } from "../connection.ts";
import { ownScript } from "../own-command.ts";
import { printResult, wantsJson, warn } from "../terminal/output.ts";
import { UsageError } from "../usage.ts";
import { type Setup, type SetupFlags, setups } from "./setup.ts";

type Agent = keyof typeof setups;
type Flags = SetupFlags & { write?: boolean };

const cacheAdvice =
  "This names files in npx's cache, which npm may clear. Install the package, and run setup again from there.";

export async function runSetup(agent: Agent, flags: Flags, command: Command): Promise<void> {
  checkFlags(agent, flags);
  const include = flags.include?.map(includedFolder);
  const { placing, advice, config, file } = setups[agent](serverUrl(command), { ...flags, include });
  const script = ownScript();
  const inCache = script.split(sep).includes("_npx") && agent !== "otel" && !flags.command;
  const instructions = [...(flags.write ? [] : [placing]), ...advice, ...(inCache ? [cacheAdvice] : [])].join(
    "\n",
  );
  if (!flags.write) {
    if (!wantsJson(command)) warn(`${instructions}\n`);
    return printResult(command, { instructions, config }, () => config);
  }
  if (!file)
    throw new UsageError(`This setup of ${agent} has no settings file. Leave --write out, or add --guard.`);
  const written = await mergeInto(file);
  printResult(command, { instructions, config, ...written }, ({ path, changed }) =>
    changed ? `Wrote ${path}` : `${path} is up to date`,
  );
  if (!wantsJson(command)) warn(instructions);
}

/** A flag that would be silently ignored could leave someone believing that an agent is guarded, or not recorded. */
function checkFlags(agent: Agent, flags: Flags): void {
  const { guard, wait, failOpen, plugin, messages, include, logs, write } = flags;
  const refusals: [unknown, string][] = [
    [
      guard && agent === "otel",
      "Telemetry comes after the act. To guard an agent that is code, call the SDK's guard().",
    ],
    [!guard && (wait !== undefined || failOpen), "--wait and --fail-open need --guard."],
    [(plugin || messages) && agent !== "dsh", "--plugin and --messages are for dsh."],
    [
      include && (guard || plugin || messages),
      "The guard and the plugin see all work of the agent that loads them. Leave --include out, and put them in one project's settings.",
    ],
    [
      logs && write,
      "--logs needs a key, which --write never puts in a file. Run setup with --logs by itself.",
    ],
    [
      logs && guard && agent === "codex",
      "Codex keeps these in two files. Run setup once with --guard, and once with --logs.",
    ],
  ];
  for (const [applies, message] of refusals) if (applies) throw new UsageError(message);
}

async function mergeInto(file: NonNullable<Setup["file"]>): Promise<{ path: string; changed: boolean }> {
  const path = resolve(file.path);
  const before = await readFile(path).catch((error: unknown) => {
    if (asObject(error).code === "ENOENT") return Buffer.alloc(0);
    throw new Error(`Cannot read ${path}: ${messageOf(error)}`);
  });
  let after: string;
  try {
    // The decoder drops a byte-order mark, which is not written back: an agent may fail on it, and load no hook.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(before);
    after = file.merge(text.replaceAll(/\r\n?/g, "\n"));
    if (text.includes("\r\n")) after = after.replaceAll("\n", "\r\n");
  } catch (error) {
    throw new Error(`${path} was left as it is, because it cannot be read as settings: ${messageOf(error)}`);
  }
  const changed = !before.equals(Buffer.from(after));
  if (changed) await writeFileAtomically(path, after);
  return { path, changed };
}
