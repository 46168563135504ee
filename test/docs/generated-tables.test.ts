/** The manual's tables of commands and of routes are written from the code. Run this file with `-u` to write them. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createProgram } from "@trajectory/cli/program";
import { Help } from "commander";
import { expect, it, onTestFinished } from "vitest";
import { startTestServer } from "../support/server.ts";

const howToUpdate =
  "To rewrite the table from the code, run `npx vitest run generated-tables -u && npm run format`";

const rowOf = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;

/** The formatter pads a table's columns to one width, which changes nothing that it says. */
const unpadded = (row: string) => row.replace(/ +/g, " ").replace(/\| -+(?= \|)/g, "| -");

/** Expects that the page's table with this heading holds exactly these rows. */
async function expectTable(path: string, heading: string[], rows: string[][]) {
  const page = readFileSync(path, "utf8");
  const table = new RegExp(`^\\| ${heading[0]} +\\|.*\n(?:\\|.*\n)+`, "m");
  expect(page, `${path} must have a table whose first column is "${heading[0]}"`).toMatch(table);
  const current = [heading, heading.map(() => "---"), ...rows].map(rowOf);
  const updated = page.replace(table, (found) => {
    // Rows that are still right keep their padding, so that a failure shows only the others.
    const written = new Map(found.split(/(?<=\n)/).map((row) => [unpadded(row), row]));
    return current.map((row) => written.get(unpadded(row)) ?? row).join("");
  });
  await expect(updated).toMatchFileSnapshot(resolve(path), howToUpdate);
}

const code = (text: string) => `\`${text}\``;

/** The operands as `--help` shows them, with an operand's choices in place of its name. */
function operandsOf(command): string[] {
  const words = command.usage().split(" ");
  return words
    .filter((word) => word !== "[options]" && word !== "[command]")
    .map((word) => {
      const argument = command.registeredArguments.find((each) => word === `<${each.name()}>`);
      return argument?.argChoices?.join("|") ?? word.replace(/[<>]/g, "").toUpperCase();
    });
}

/** A row for this command, unless it only groups others, and for each one below it that `--help` shows. */
function commandRows(command, names: string[] = []) {
  const help = new Help();
  // Commander's own `help` command and `--help` flag are visible too, and are in neither list.
  const below = help.visibleCommands(command).filter((child) => command.commands.includes(child));
  const flags = help.visibleOptions(command).filter((option) => command.options.includes(option));
  const row = [
    code([...names, ...operandsOf(command)].join(" ") || "trajectory"),
    command.description(),
    flags.map(({ long }) => code(long)).join(" "),
  ];
  return [
    ...(below.length === 0 || flags.length > 0 ? [row] : []),
    ...below.flatMap((child) => commandRows(child, [...names, child.name()])),
  ];
}

it("docs/cli.md has every command and flag, and no other", async () => {
  await expectTable("docs/cli.md", ["Command", "What it does", "Flags"], commandRows(createProgram()));
});

it("docs/api.md has every route, and no other", async () => {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  const { paths } = (await server.api.get("/openapi.json")).body;
  const rows = Object.keys(paths)
    .sort()
    .flatMap((path) =>
      Object.entries(paths[path]).map(([method, { summary }]) => [
        code(`${method.toUpperCase()} ${path}`),
        summary,
      ]),
    );
  await expectTable("docs/api.md", ["Route", "What it does"], rows);
});
