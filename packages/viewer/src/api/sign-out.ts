import { Store } from "../store.ts";
import { endedCredentials, followStorage, recordSignOut } from "./credential.ts";
import { revokeCredential } from "./oidc.ts";

/** Why the last sign-out may have left its refresh token working. */
export const signOutDoubt = new Store<string | undefined>(undefined);

/** Each tab revokes the refresh tokens that it drops, since tabs that signed in apart have different ones. */
async function revokeEnded(): Promise<void> {
  const doubts = await Promise.all(endedCredentials.value.map(revokeCredential));
  signOutDoubt.set(doubts.find(Boolean));
}

/** Ends the sign-in of every tab of this browser. */
export function signOut(): void {
  recordSignOut();
  followStorage();
}

/** Keeps this tab in step with sign-ins, renewals and sign-outs in others, including those that it slept through. */
export function followOtherTabs(): void {
  endedCredentials.subscribe(revokeEnded);
  addEventListener("storage", followStorage);
  addEventListener("pageshow", followStorage);
  followStorage();
}
