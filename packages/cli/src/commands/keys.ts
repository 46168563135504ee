import type { Command } from "commander";

export function addKeysCommands(_program: Command): void {}
