import type { Command } from "commander";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("check the connection, the key, the clock, and this machine's agents and hooks")
    .action(async (_flags: object, command: Command) =>
      (await import("../doctor/doctor.ts")).runDoctor(command),
    );
}
