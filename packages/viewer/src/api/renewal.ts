/** A refresh token may work only once, so all the requests and tabs that hold it share one renewal. */
import { viewerLimits } from "../limits.ts";
import { type Credential, credential, keepCredential, stored } from "./credential.ts";
import { redeem } from "./oidc.ts";

type Renewal = NonNullable<Credential["renewal"]>;

/** With the expiry, because some providers give the same refresh token again. */
const nameOf = (renewal: Renewal | undefined): string =>
  `trajectory.renewal ${renewal?.expiresAt} ${renewal?.refreshToken}`;

const isHeld = (name: string): boolean => nameOf(credential.value?.renewal) === name;

// A duplicated tab has its own copy of sessionStorage, whose changes no storage event tells of.
const renewals = new BroadcastChannel("trajectory.renewals");
renewals.onmessage = ({ data }: MessageEvent<{ name: string; renewed: Credential }>) => {
  if (isHeld(data.name)) keepCredential(data.renewed);
};

async function spend(renewal: Renewal, remembered: boolean): Promise<void> {
  const name = nameOf(renewal);
  if (nameOf(stored()?.renewal) !== name) return credential.set(stored());
  const grant = { grant_type: "refresh_token", refresh_token: renewal.refreshToken };
  const renewed = await redeem(renewal.provider, grant, remembered);
  if (isHeld(name)) keepCredential(renewed);
  if (!remembered) renewals.postMessage({ name, renewed });
  // The lock could otherwise reach another tab before the news does.
  await new Promise((done) => setTimeout(done, viewerLimits.tokenHandoverMs));
}

/** Ends when the credential has been replaced, by whichever tab, or the attempt has failed. */
function renew(renewal: Renewal, remembered: boolean): Promise<void> {
  const name = nameOf(renewal);
  const waiting = new AbortController();
  return new Promise((resolve) => {
    const finish = (): void => {
      unsubscribe();
      waiting.abort();
      resolve();
    };
    const unsubscribe = credential.subscribe(() => isHeld(name) || finish());
    // After a failure the old token is sent; when the server refuses it, the page asks for a sign-in.
    navigator.locks
      .request(name, { signal: waiting.signal }, () => spend(renewal, remembered))
      .then(finish, finish);
  });
}

let renewing: Promise<void> | undefined;

export function renewIfDue(): Promise<void> | undefined {
  const current = credential.value;
  if (!current?.renewal || Date.now() < current.renewal.expiresAt - viewerLimits.tokenMarginMs)
    return undefined;
  renewing ??= renew(current.renewal, current.remembered).finally(() => {
    renewing = undefined;
  });
  return renewing;
}
