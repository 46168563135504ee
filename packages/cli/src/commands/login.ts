import type { Command } from "commander";

export function addLoginCommands(_program: Command): void {}
