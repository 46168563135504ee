/** A refresh token may work only once, so all the requests and tabs that hold it share one renewal. */
import { secondMs } from "@trajectory/core";
import { endOfSignIn } from "@trajectory/core/sign-in";
import {
  type Credential,
  credential,
  followStorage,
  isSignedOut,
  keepCredential,
  type Renewal,
} from "./credential.ts";
import { refreshCredential, revokeCredential } from "./oidc.ts";

/** `failed` may succeed on the next try. After `ended`, only a new sign-in helps. */
export type RenewalOutcome = "renewed" | "failed" | "ended";

/** A token is renewed this long before it expires. */
const marginMs = 30 * secondMs;
/** How long other tabs are given to hear of a renewed token. */
const handoverMs = 10 * secondMs;

/** The name of a renewal's lock. It includes the expiry, because some providers reuse a refresh token. */
const lockNameOf = (renewal: Renewal | undefined): string =>
  `trajectory.renewal ${renewal?.expiresAt} ${renewal?.refreshToken}`;

const isCurrent = (name: string): boolean => lockNameOf(credential.value?.renewal) === name;

// A duplicated tab has its own copy of sessionStorage, which raises no storage events, so renewals are broadcast.
const renewals = new BroadcastChannel("trajectory.renewals");
renewals.onmessage = ({ data }: MessageEvent<{ name: string; renewed: Credential }>) => {
  if (isCurrent(data.name)) keepCredential(data.renewed);
};

async function exchangeRefreshToken(current: Credential, renewal: Renewal): Promise<void> {
  const name = lockNameOf(renewal);
  followStorage();
  if (!isCurrent(name)) return;
  const renewed = await refreshCredential(current, renewal);
  if (isSignedOut(renewed)) return void revokeCredential(renewed);
  followStorage();
  if (isCurrent(name)) keepCredential(renewed);
  if (!current.remembered) renewals.postMessage({ name, renewed });
  // The lock is kept for a while, or another tab could get it before the new token and spend the old one again.
  await new Promise((done) => setTimeout(done, handoverMs));
}

/** Ends when the credential has been replaced, by whichever tab, or the attempt has failed. */
function renewOnce(current: Credential, renewal: Renewal): Promise<RenewalOutcome> {
  const name = lockNameOf(renewal);
  const waiting = new AbortController();
  return new Promise((resolve) => {
    const finish = (outcome: RenewalOutcome): void => {
      unsubscribe();
      waiting.abort();
      resolve(outcome);
    };
    const unsubscribe = credential.subscribe(() => isCurrent(name) || finish("renewed"));
    navigator.locks
      .request(name, { signal: waiting.signal }, () => exchangeRefreshToken(current, renewal))
      .then(
        () => finish("renewed"),
        (error) => finish(endOfSignIn(error) ? "ended" : "failed"),
      );
  });
}

let renewing: Promise<RenewalOutcome> | undefined;

/** Replaces the token that `held` has, unless that has happened already. */
export async function renew(held: Credential | undefined): Promise<RenewalOutcome> {
  if (!held?.renewal) return "ended";
  if (!isCurrent(lockNameOf(held.renewal))) return "renewed";
  renewing ??= renewOnce(held, held.renewal).finally(() => {
    renewing = undefined;
  });
  return renewing;
}

export function renewIfDue(): Promise<RenewalOutcome> | undefined {
  const held = credential.value;
  return held?.renewal && Date.now() >= held.renewal.expiresAt - marginMs ? renew(held) : undefined;
}
