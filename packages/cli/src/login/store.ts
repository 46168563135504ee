/** Sign-ins on disk: a file for each server, which only its user can read. */
import { createHash } from "node:crypto";
import { mkdir, readFile, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { asObject, messageOf, secondMs, TrajectoryError } from "@trajectory/core";
import type { SignIn } from "@trajectory/core/config";
import { writeFileAtomically } from "../atomic-file.ts";

export interface Login {
  signIn: SignIn;
  tokenEndpoint: string;
  refreshScope?: string;
  token: string;
  refreshToken?: string;
  /** Unix milliseconds. */
  refreshAt: number;
  expiresAt: number;
}

/** A refresh takes less time than this, so an older lock belongs to a process that died. */
const lockMsMax = 10 * secondMs;
const lockPollMs = 50;

const folder = (): string =>
  join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "trajectory", "logins");
const pathOf = (baseUrl: string): string =>
  join(folder(), `${createHash("sha256").update(baseUrl).digest("hex").slice(0, 32)}.json`);

export async function readLogin(baseUrl: string): Promise<Login | undefined> {
  try {
    return JSON.parse(await readFile(pathOf(baseUrl), "utf8")) as Login;
  } catch (error) {
    const { code } = asObject(error);
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    // The JSON parser's own message is not shown, because it quotes the file, which holds a token.
    const cause = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
    const message = `The sign-in in ${pathOf(baseUrl)} cannot be read (${cause}). Run \`trajectory login\` again.`;
    throw new TrajectoryError("unauthenticated", "login_unreadable", message);
  }
}

export async function writeLogin(baseUrl: string, login: Login): Promise<void> {
  await mkdir(folder(), { recursive: true, mode: 0o700 });
  await writeFileAtomically(pathOf(baseUrl), JSON.stringify({ ...login, server: baseUrl }), 0o600);
}

export function removeLogin(baseUrl: string): Promise<void> {
  return rm(pathOf(baseUrl), { force: true });
}

/**
 * Lets one process at a time refresh a sign-in. Hooks run side by side, and an issuer may end the whole sign-in
 * if it sees one refresh token twice.
 */
export async function withLoginLock<T>(baseUrl: string, work: () => Promise<T>): Promise<T> {
  const lock = `${pathOf(baseUrl)}.lock`;
  const release = (): Promise<void> => rm(lock, { recursive: true, force: true });
  for (;;) {
    try {
      await mkdir(lock);
      break;
    } catch (error) {
      if (asObject(error).code !== "EEXIST") throw error;
      const held = await stat(lock).catch(() => undefined);
      await (held && Math.abs(Date.now() - held.mtimeMs) > lockMsMax ? release() : sleep(lockPollMs));
    }
  }
  return work().finally(release);
}
