import { messageOf } from "@trajectory/core";
import { type ClientOptions, DSHClient } from "@trajectory/sdk";
import { resolveBaseUrl } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { UsageError } from "./usage.ts";

/** The server that `--url` or the environment names. */
export function serverUrl(command: Command): string {
  try {
    return resolveBaseUrl(command.optsWithGlobals<{ url?: string }>().url);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** A client for that server, with `TRAJECTORY_KEY` or else the token that `trajectory login` stored. */
export function connect(command: Command, options: ClientOptions = {}): DSHClient {
  const baseUrl = serverUrl(command);
  const loginToken = async (): Promise<string | undefined> =>
    (await import("./login/token.ts")).storedToken(baseUrl);
  return new DSHClient({ baseUrl, apiKey: process.env.TRAJECTORY_KEY?.trim() || loginToken, ...options });
}
