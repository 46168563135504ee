import type { SignIn } from "@trajectory/core/config";
import { Store } from "../store.ts";

export interface Provider extends Pick<SignIn, "clientId" | "token"> {
  tokenEndpoint: string;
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
  /** How to get a new token, if this one came from an identity provider. */
  renewal?: Renewal;
}

const storageKey = "trajectory.credential";

export function storedCredential(): Credential | undefined {
  const text = sessionStorage.getItem(storageKey) ?? localStorage.getItem(storageKey);
  return text ? (JSON.parse(text) as Credential) : undefined;
}

export const credential = new Store(storedCredential());

/** Counts sign-ins, sign-outs and refusals: each is a reason to ask the server again who the caller is. */
export const identityChanges = new Store(0);

export function keepCredential(next: Credential | undefined): void {
  const home = next && (next.remembered ? localStorage : sessionStorage);
  // Other tabs take a removal for a sign-out, so a renewed credential overwrites the old one.
  home?.setItem(storageKey, JSON.stringify(next));
  for (const storage of [sessionStorage, localStorage]) if (storage !== home) storage.removeItem(storageKey);
  credential.set(next);
}

export function changeIdentity(next: Credential | undefined): void {
  keepCredential(next);
  identityChanges.set(identityChanges.value + 1);
}

// Signing out in one tab signs out the others.
addEventListener("storage", ({ key, newValue }) => {
  if (key !== storageKey || !credential.value?.remembered) return;
  credential.set(storedCredential());
  if (newValue === null) identityChanges.set(identityChanges.value + 1);
});
