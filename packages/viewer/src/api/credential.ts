/** The tab's credential. Storage has the truth, and tabs that share it follow each other. */
import { asString } from "@trajectory/core";
import type { SignIn } from "@trajectory/core/config";
import { claimsOf, type TokenSource } from "@trajectory/core/sign-in";
import { Store } from "../store.ts";

export interface Provider extends Omit<TokenSource, "issuer">, Pick<SignIn, "token"> {
  /** Missing from credentials that release 0.1.0 stored. Their token names its issuer. */
  issuer?: string;
}

export interface Renewal {
  provider: Provider;
  refreshToken: string;
  expiresAt: number;
}

export interface Credential {
  bearer: string;
  /** Whether the credential is kept after the tab closes. */
  remembered: boolean;
  /** Tells one sign-in from another, since a renewal keeps it. Release 0.1.0 stored none. */
  signedInAt?: number;
  /** How to get a new token, if this one came from an identity provider. */
  renewal?: Renewal;
}

const storageKey = "trajectory.credential";
/** The time of the last sign-out is stored, not broadcast, so that it also reaches a tab that was asleep. */
const signOutKey = "trajectory.signed-out";

const signedOutAt = (): number => Number(localStorage.getItem(signOutKey) ?? -1);

export const isSignedOut = ({ signedInAt = 0 }: Credential): boolean => signedInAt <= signedOutAt();

export const signInOf = (held: Credential | undefined): number | undefined => held && (held.signedInAt ?? 0);

function readFrom(storage: Storage): Credential | undefined {
  const text = storage.getItem(storageKey);
  return text ? (JSON.parse(text) as Credential) : undefined;
}

export const credential = new Store(readFrom(sessionStorage) ?? readFrom(localStorage));

/** Counts sign-ins, sign-outs and refusals: each is a reason to ask the server again who the caller is. */
export const identityChanges = new Store(0);

export function doubtIdentity(): void {
  identityChanges.set(identityChanges.value + 1);
}

/** The credentials that this tab last dropped because of a sign-out, one for each refresh token. */
export const endedCredentials = new Store<Credential[]>([]);

/** Takes the credential that storage now has, and drops any that a sign-out has ended. */
export function followStorage(): void {
  const before = credential.value;
  const ended = before && isSignedOut(before) ? [before] : [];
  for (const storage of [sessionStorage, localStorage]) {
    const stored = readFrom(storage);
    if (!stored || !isSignedOut(stored)) continue;
    storage.removeItem(storageKey);
    if (!ended.some(({ renewal }) => renewal?.refreshToken === stored.renewal?.refreshToken))
      ended.push(stored);
  }
  credential.set(readFrom(sessionStorage) ?? readFrom(localStorage));
  if (signInOf(before) !== signInOf(credential.value)) doubtIdentity();
  if (ended.length > 0) endedCredentials.set(ended);
}

export function keepCredential(next: Credential): void {
  (next.remembered ? localStorage : sessionStorage).setItem(storageKey, JSON.stringify(next));
  followStorage();
}

/** A time after every sign-in and sign-out that this tab knows of, even if the clock was set back. */
const nextTime = (): number => Math.max(Date.now(), signedOutAt() + 1, (signInOf(credential.value) ?? 0) + 1);

export function signInWith(next: Credential): void {
  (next.remembered ? sessionStorage : localStorage).removeItem(storageKey);
  keepCredential({ ...next, signedInAt: nextTime() });
}

export function recordSignOut(): void {
  localStorage.setItem(signOutKey, String(nextTime()));
}

/** What the identity provider calls the person who is signed in. The server knows only their subject. */
export function personalName(): string | undefined {
  const { email, preferred_username: username, name } = claimsOf(credential.value?.bearer ?? "");
  return asString(email) ?? asString(username) ?? asString(name);
}
