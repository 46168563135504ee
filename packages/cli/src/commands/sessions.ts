import type { Command } from "commander";

export function addSessionsCommands(_program: Command): void {}
