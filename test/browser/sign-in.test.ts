import { afterAll, beforeAll, expect, test } from "vitest";
import { apiClient, message } from "../support/api.ts";
import { startProvider } from "../support/provider.ts";
import { button, created, gone, onScreen, phone, request, row, seriousFindings, useViewer } from "./visit.ts";

let provider: Awaited<ReturnType<typeof startProvider>>;
const viewer = useViewer(async () => {
  provider = await startProvider();
  return { auth: true, config: { auth: provider.auth } };
});

beforeAll(async () => {
  const { key } = await viewer.server.as("the-agent", "agent", ["web"]);
  await apiClient(viewer.server.url, key).append("s", [
    created("Deploy"),
    message("m", "Ship it"),
    request("r", { tool: "deploy" }),
  ]);
});
afterAll(() => provider.close());

async function signInAs(page, person: string, how: string | RegExp = /^Continue with/) {
  await button(page, how).click();
  await page.getByRole("link", { name: person, exact: true }).click();
}

async function newTab(page, path = "/sessions/s") {
  const tab = await page.context().newPage();
  await tab.goto(`${viewer.server.url}/#${path}`);
  return tab;
}

const refreshTokenOf = (page) =>
  page.evaluate(
    () => JSON.parse({ ...localStorage, ...sessionStorage }["trajectory.credential"]).renewal.refreshToken,
  );

/** Has the server refuse the tab's token from now on, as it does once that has expired. */
async function expireToken(page) {
  const { bearer } = await page.evaluate(() => JSON.parse(sessionStorage["trajectory.credential"]));
  const refusal = await apiClient(viewer.server.url).get("/v1/me");
  const json = {
    ...refusal.body,
    detail: "The token was refused: it has expired. Sign in again with `trajectory login`.",
  };
  await page.route("**/v1/**", (route) =>
    route.request().headers().authorization === `Bearer ${bearer}`
      ? route.fulfill({ status: 401, json })
      : route.continue(),
  );
  // Tokens that are issued within one second are the same.
  await new Promise((done) => setTimeout(done, 1000));
}

const fitsWidth = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("html, main, .top-bar > nav")].every(
      (box) => box.scrollWidth <= box.clientWidth,
    ),
  );

test("on a phone, a notification's link survives a sign-in that comes back in another tab", async () => {
  const first = await viewer.visit("/sessions/s?event=r", { viewport: phone });
  await button(first, /^Continue with/).click();
  const link = await first.getByRole("link", { name: "ana" }).evaluate(({ href }) => href);
  const page = await first.context().newPage();
  await page.goto(link);
  await onScreen(button(page, "Allow").last()).toBe(true);
  expect(page.url()).toBe(`${viewer.server.url}/#/sessions/s?event=r`);
  expect(await fitsWidth(page)).toBe(true);
  expect(await provider.isLive(await refreshTokenOf(page))).toBe(true);
});

test("a renewal that fails keeps the page and what was typed, and one that is refused keeps the address", async () => {
  const page = await viewer.visit("/sessions/s");
  await signInAs(page, "bo");
  await button(page, "Place hold").click();
  await page.getByLabel("Reason").fill("Case 12");
  await page.route(`${provider.url}/token`, (route) => route.abort());
  await expireToken(page);
  const dialog = page.getByRole("dialog");
  await button(dialog, "Place hold").click();
  await dialog.getByRole("alert").getByText("could not be renewed").waitFor();
  await page.unroute(`${provider.url}/token`);
  await button(dialog, "Place hold").click();
  await gone(dialog);
  expect((await viewer.server.api.get("/v1/sessions/s/hold")).body.holds).toMatchObject([
    { reason: "Case 12" },
  ]);

  const body = new URLSearchParams({ client_id: "trajectory", token: await refreshTokenOf(page) });
  await fetch(`${provider.url}/token/revocation`, { method: "POST", body });
  await expireToken(page);
  await page.getByRole("alert").getByText("Your sign-in has ended").waitFor();
  await button(page, /^Continue with/).click();
  await row(page, "Ship it").waitFor();
});

test("a tab follows a sign-in as someone else in another, and drops what the first person had open", async () => {
  const first = await viewer.visit("/sessions/s");
  await first.getByLabel("Stay signed in").check();
  const second = await newTab(first);
  await second.getByLabel("Stay signed in").check();
  await button(second, "Use another account").click();
  await second.getByRole("link", { name: "bo" }).waitFor();
  await signInAs(first, "ana");
  await button(first, "Keyboard shortcuts").click();
  await first.getByRole("dialog").waitFor();

  await second.getByRole("link", { name: "bo" }).click();
  await first.getByText("You are now signed in as bo@example.com").waitFor();
  await first.locator("summary", { hasText: "auditor" }).waitFor();
  expect(await first.getByRole("dialog").count()).toBe(0);
});

test("signing out ends every tab, also one that was away, and revokes their refresh tokens", async () => {
  const first = await viewer.visit("/sessions/s");
  await signInAs(first, "ana");
  await row(first, "Ship it").waitFor();
  const [open, away] = [await newTab(first), await newTab(first)];
  for (const tab of [open, away]) {
    await button(tab, /^Continue with/).click();
    await row(tab, "Ship it").waitFor();
  }
  const tokens = await Promise.all([first, open, away].map(refreshTokenOf));
  const live = () => Promise.all(tokens.map(provider.isLive));
  expect(await live()).toEqual([true, true, true]);
  await away.goto(`${provider.url}/.well-known/openid-configuration`);

  await first.locator("summary", { hasText: "member" }).click();
  await button(first, "Sign out").click();
  await away.goto(viewer.server.url);
  for (const tab of [first, open, away]) await button(tab, "Sign in").waitFor();
  await expect.poll(live).toEqual([false, false, false]);
});

test("signing out also revokes a remembered sign-in whose tab was closed", async () => {
  const first = await viewer.visit("/sessions/s");
  await signInAs(first, "ana");
  await row(first, "Ship it").waitFor();
  const closed = await newTab(first);
  await closed.getByLabel("Stay signed in").check();
  await button(closed, /^Continue with/).click();
  await row(closed, "Ship it").waitFor();
  const token = await refreshTokenOf(closed);
  await closed.close();
  expect(await provider.isLive(token)).toBe(true);

  await first.locator("summary", { hasText: "member" }).click();
  await button(first, "Sign out").click();
  await expect.poll(() => provider.isLive(token)).toBe(false);
});

test("a person with no role is told who they are and whom to ask, and can switch", async () => {
  const page = await viewer.visit("/holds", { viewport: phone });
  await signInAs(page, "cy");
  await page.getByText("You are signed in as cy@example.com. Ask it@example.com").waitFor();
  expect([await fitsWidth(page), await seriousFindings(page)]).toEqual([true, []]);
  await page.route(
    `${provider.url}/auth?*`,
    (route) => {
      const state = new URL(route.request().url()).searchParams.get("state");
      const answer = new URLSearchParams({ state, error: "access_denied", iss: provider.url });
      return route.fulfill({ status: 303, headers: { location: `${viewer.server.url}/?${answer}` } });
    },
    { times: 1 },
  );
  await button(page, "Use another account").click();
  await page.getByRole("alert").getByText("The identity provider refused: access_denied").waitFor();
  await signInAs(page, "bo", "Use another account");
  await page.getByRole("heading", { name: "Holds" }).waitFor();
  expect(await fitsWidth(page)).toBe(true);
});
