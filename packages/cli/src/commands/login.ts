import { isKind, TrajectoryError } from "@trajectory/core";
import type { Caller } from "@trajectory/core/auth";
import type { SignIn } from "@trajectory/core/config";
import type { Command } from "commander";
import { connect, serverUrl } from "../connection.ts";
import { readLogin, removeLogin, withLoginLock, writeLogin } from "../login/store.ts";
import { printResult, warn } from "../terminal/output.ts";
import { parsePort } from "../usage.ts";

/** It is fixed, because most providers compare a redirect URI's port too. */
const redirectPort = 8976;

const whoAmI = (command: Command, token?: string): Promise<Caller> =>
  connect(command, { apiKey: () => token }).me();

const describeCaller = ({ actor, role, projects }: Caller): string =>
  `${actor} (${role}${projects.length > 0 ? ` of ${projects.join(", ")}` : ""})`;

/** A server says how to sign in when it refuses a request. Undefined if it asks for no credential. */
async function signInOffer(command: Command): Promise<SignIn | undefined> {
  try {
    await whoAmI(command);
    return undefined;
  } catch (error) {
    if (!isKind(error, "unauthenticated")) throw error;
    if (error.extra.signIn) return error.extra.signIn as SignIn;
    const message =
      "This server has no identity provider to sign in with. Put a key in TRAJECTORY_KEY, or ask an admin to add an issuer with a client_id under auth.oidc.";
    throw new TrajectoryError("unauthenticated", "no_sign_in", message);
  }
}

/**
 * Shows which token is about to be requested. The server chooses the issuer and audience and then receives the
 * token, so a dishonest server could ask for one that is good at another service.
 */
function showRequest(baseUrl: string, { issuer, clientId, audience, scopes }: SignIn): void {
  warn(`${baseUrl} asks for this token. Go on only if it is what you expect:`);
  const fields = { issuer, client: clientId, audience: audience ?? clientId, scopes: scopes.join(" ") };
  for (const [name, value] of Object.entries(fields)) warn(`  ${name}: ${JSON.stringify(value)}`);
}

async function login(options: { browser?: boolean; port: number }, command: Command): Promise<void> {
  const baseUrl = serverUrl(command);
  const signIn = await signInOffer(command);
  if (!signIn) return printResult(command, await whoAmI(command), () => `${baseUrl} needs no sign-in.`);
  showRequest(baseUrl, signIn);
  const { revoke, signInAtProvider } = await import("../login/issuer.ts");
  const granted = await signInAtProvider(signIn, { ...options, tell: warn });
  // The token is tried before it is stored, so that a sign-in which the server refuses leaves nothing behind.
  const caller = await whoAmI(command, granted.token).catch(async (error: unknown) => {
    await revoke(granted);
    if (isKind(error, "forbidden")) warn("To choose another account, sign in again with --browser.");
    throw error;
  });
  await writeLogin(baseUrl, granted);
  if (!granted.refreshToken)
    warn("The issuer gave no refresh token, so this sign-in ends when its token expires.");
  if (process.env.TRAJECTORY_KEY)
    warn("TRAJECTORY_KEY is set, and is used in place of this sign-in until you unset it.");
  printResult(command, caller, () => `Signed in as ${describeCaller(caller)}.`);
}

async function logout(baseUrl: string): Promise<void> {
  const stored = () => readLogin(baseUrl).catch(() => undefined);
  if (!(await stored())) return removeLogin(baseUrl);
  // Under the lock, or a refresh that is under way would store the sign-in again.
  const ended = await withLoginLock(baseUrl, async () => {
    const last = await stored();
    await removeLogin(baseUrl);
    return last;
  });
  const doubt = ended && (await (await import("../login/issuer.ts")).revoke(ended));
  if (doubt) warn(`The refresh token is deleted here, but ${doubt}.`);
}

export function addLoginCommands(program: Command): void {
  program
    .command("login")
    .description("sign in through the team's identity provider")
    .option("--browser", "use a browser on this machine, not a code, and choose the account")
    .option("--port <port>", "the port that the browser comes back to", parsePort, redirectPort)
    .action(login);
  program
    .command("logout")
    .description("end this server's sign-in")
    .action(async (_options, command: Command) => {
      const url = serverUrl(command);
      await logout(url);
      printResult(command, { url }, () => `Signed out of ${url}.`);
    });
  program
    .command("whoami")
    .description("show your actor, role and projects")
    .action(async (_options, command: Command) => {
      printResult(command, await connect(command).me(), describeCaller);
    });
}
