import { Store } from "../store.ts";
import { followStorage, recordSignOut } from "./credential.ts";
import { revokeCredential } from "./oidc.ts";

/** Why the last sign-out may have left its refresh token working. */
export const signOutDoubt = new Store<string | undefined>(undefined);

/** Each tab revokes its own refresh token, since tabs that signed in apart have different ones. */
async function catchUp(): Promise<void> {
  const ended = followStorage();
  if (ended) signOutDoubt.set(await revokeCredential(ended));
}

/** Ends the sign-in of every tab of this browser. */
export function signOut(): Promise<void> {
  recordSignOut();
  return catchUp();
}

/** Keeps this tab in step with sign-ins, renewals and sign-outs in others, including those that it slept through. */
export function followOtherTabs(): void {
  addEventListener("storage", catchUp);
  addEventListener("pageshow", catchUp);
  catchUp();
}
