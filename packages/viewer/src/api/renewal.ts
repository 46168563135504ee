/** A refresh token may work only once, so all the requests and tabs that hold it share one renewal. */
import { secondMs } from "@trajectory/core";
import { type Credential, credential, keepCredential, type Renewal, storedCredential } from "./credential.ts";
import { refreshCredential } from "./oidc.ts";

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
  if (lockNameOf(storedCredential()?.renewal) !== name) return credential.set(storedCredential());
  const renewed = await refreshCredential(current, renewal);
  if (isCurrent(name)) keepCredential(renewed);
  if (!current.remembered) renewals.postMessage({ name, renewed });
  // The lock is kept for a while, or another tab could get it before the new token and spend the old one again.
  await new Promise((done) => setTimeout(done, handoverMs));
}

/** Ends when the credential has been replaced, by whichever tab, or the attempt has failed. */
function renew(current: Credential, renewal: Renewal): Promise<void> {
  const name = lockNameOf(renewal);
  const waiting = new AbortController();
  return new Promise((resolve) => {
    const finish = (): void => {
      unsubscribe();
      waiting.abort();
      resolve();
    };
    const unsubscribe = credential.subscribe(() => isCurrent(name) || finish());
    // After a failure the old token is sent; when the server refuses it, the page asks for a sign-in.
    navigator.locks
      .request(name, { signal: waiting.signal }, () => exchangeRefreshToken(current, renewal))
      .then(finish, finish);
  });
}

let renewing: Promise<void> | undefined;

export function renewIfDue(): Promise<void> | undefined {
  const current = credential.value;
  if (!current?.renewal || Date.now() < current.renewal.expiresAt - marginMs) return undefined;
  renewing ??= renew(current, current.renewal).finally(() => {
    renewing = undefined;
  });
  return renewing;
}
