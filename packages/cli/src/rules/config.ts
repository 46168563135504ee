import { TrajectoryError } from "@trajectory/core";
import { type Config, readConfigFile } from "@trajectory/core/config";

/** A config that has rules. With none, every answer would be `allow`, which a wrong folder would give too. */
export function readRulesConfig(file: string | undefined): Config {
  const config = readConfigFile(file);
  if (config.rules.length > 0) return config;
  const message = file
    ? `${file} has no rules.`
    : "This folder has no dsh.config.yaml with rules. Name a file with --config.";
  throw new TrajectoryError("invalid", "invalid_config", message);
}
