import { afterAll, expect, it, vi } from "vitest";

/** `changes` holds the values that other tabs would hear of, null for a removal. */
function storage() {
  const changes = [];
  const getItem = () => changes.at(-1) ?? null;
  return {
    changes,
    getItem,
    setItem: (_key, value) => changes.push(value),
    removeItem: () => getItem() && changes.push(null),
  };
}

afterAll(() => vi.unstubAllGlobals());

it("removes a remembered credential only when it is no longer to be remembered", async () => {
  const [local, session] = [storage(), storage()];
  vi.stubGlobal("localStorage", local);
  vi.stubGlobal("sessionStorage", session);
  vi.stubGlobal("addEventListener", () => {});
  const { keepCredential } = await import("../src/api/credential.ts");
  const bearers = ({ changes }) => changes.map((text) => text && JSON.parse(text).bearer);

  keepCredential({ bearer: "first", remembered: true });
  keepCredential({ bearer: "renewed", remembered: true });
  expect(bearers(local)).toEqual(["first", "renewed"]);

  keepCredential({ bearer: "this tab", remembered: false });
  keepCredential(undefined);
  expect(bearers(local)).toEqual(["first", "renewed", null]);
  expect(bearers(session)).toEqual(["this tab", null]);
});
