import { afterAll, expect, it, vi } from "vitest";

/** `changes` holds the credentials that other tabs would hear of, null for a removal. */
function storage() {
  const [items, changes] = [new Map(), []];
  return {
    changes,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value) && key.endsWith("credential") && changes.push(value),
    removeItem: (key) => items.delete(key) && changes.push(null),
  };
}

afterAll(() => vi.unstubAllGlobals());

it("removes a remembered credential only when it is no longer to be remembered", async () => {
  const [local, session] = [storage(), storage()];
  vi.stubGlobal("localStorage", local);
  vi.stubGlobal("sessionStorage", session);
  vi.stubGlobal("addEventListener", () => {});
  const { followStorage, keepCredential, recordSignOut, signInWith } = await import(
    "../src/api/credential.ts"
  );
  const bearers = ({ changes }) => changes.map((text) => text && JSON.parse(text).bearer);

  signInWith({ bearer: "first", remembered: true });
  keepCredential({ bearer: "renewed", remembered: true });
  expect(bearers(local)).toEqual(["first", "renewed"]);

  signInWith({ bearer: "this tab", remembered: false });
  recordSignOut();
  followStorage();
  expect(bearers(local)).toEqual(["first", "renewed", null]);
  expect(bearers(session)).toEqual(["this tab", null]);
});
