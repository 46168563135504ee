import type { Command } from "commander";

export function addProofCommands(_program: Command): void {}
