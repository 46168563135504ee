import { afterAll, beforeAll, expect, test } from "vitest";
import { apiClient, message } from "../support/api.ts";
import { startIssuer } from "../support/issuer.ts";
import {
  button,
  created,
  downloaded,
  gone,
  insist,
  phone,
  request,
  row,
  signIn,
  texts,
  useViewer,
} from "./visit.ts";

let issuer: Awaited<ReturnType<typeof startIssuer>>;
const viewer = useViewer(async () => {
  issuer = await startIssuer();
  return { auth: true, config: { auth: issuer.auth } };
});
const keys: Record<string, string> = {};

beforeAll(async () => {
  for (const role of ["agent", "member", "auditor", "admin"])
    keys[role] = (await viewer.server.as(`the-${role}`, role, ["web"])).key;
  await apiClient(viewer.server.url, keys.agent).append("s", [
    created("Deploy"),
    message("m", "Ship it"),
    request("r", { tool: "deploy" }),
  ]);
});
afterAll(() => issuer.close());

test.each([
  ["agent", ["Sessions", "Search", "Approvals"], ["Fork from here", "Restore to here"]],
  ["member", ["Sessions", "Search", "Approvals"], ["Fork from here", "Allow"]],
  ["auditor", ["Sessions", "Search", "Approvals", "Exports", "Holds"], ["Place hold"]],
  [
    "admin",
    ["Sessions", "Search", "Approvals", "Exports", "Holds", "Keys"],
    ["Fork from here", "Restore to here", "Allow", "Place hold"],
  ],
])("the %s role is offered only what it may do", async (role, pages, controls) => {
  const page = await viewer.visit("/sessions/s", { key: keys[role] });
  await row(page, "Awaiting approval").waitFor();
  expect(
    (await page.getByLabel("Main").locator("a").allTextContents()).map((text) => text.replace(/\d/, "")),
  ).toEqual(pages);
  const offered = [];
  for (const name of ["Fork from here", "Restore to here", "Allow", "Place hold"]) {
    if (await button(page, name).count()) offered.push(name);
  }
  expect(offered).toEqual(controls);
});

test("a wrong key is refused, a right one lasts until signing out, and a revoked one signs out", async () => {
  const { key, keyId } = await viewer.server.as("brief", "auditor");
  const page = await viewer.visit("/sessions/s", { key: "traj_wrong" });
  await page.getByRole("alert").getByText("not known").waitFor();
  await signIn(page, ` ${key} `);
  await row(page, "Ship it").waitFor();
  await page.reload();
  await page.locator("summary", { hasText: "auditor" }).click();
  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  expect(await page.evaluate(() => Object.keys({ ...sessionStorage, ...localStorage }))).toEqual([
    "trajectory.signed-out",
  ]);

  await page.getByLabel("Stay signed in").check();
  await signIn(page, key);
  await row(page, "Ship it").waitFor();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await row(other, "Ship it").waitFor();
  await viewer.server.api.send("DELETE", `/v1/keys/${keyId}`);
  // Not a click: the tab's own poll may have signed it out already.
  await other.evaluate(() => location.assign("#/holds"));
  await other.getByRole("alert").getByText("was revoked").waitFor();
  await button(other, "Sign in").waitFor();
});

test("signing in through the identity provider comes back to the link, and renews its token", async () => {
  issuer.lifeSeconds = 20;
  const page = await viewer.visit("/sessions/s?event=m");
  await button(page, /^Continue with 127/).click();
  await texts(page.locator(".selected .typed")).toEqual(["Ship it"]);
  expect(page.url()).toBe(`${viewer.server.url}/#/sessions/s?event=m`);
  await page.locator("summary", { hasText: "member" }).click();
  await page.getByText(`oidc:${issuer.url}:ana`).waitFor();
  expect(issuer.refreshes).toBeGreaterThan(0);
});

test("a sign-in that release 0.1.0 stored, with no issuer, is renewed", async () => {
  issuer.lifeSeconds = 3600;
  const page = await viewer.visit("/sessions/s");
  await button(page, /^Continue with 127/).click();
  await row(page, "Ship it").waitFor();
  await page.evaluate(() => {
    const stored = JSON.parse(sessionStorage["trajectory.credential"]);
    delete stored.renewal.provider.issuer;
    stored.renewal.expiresAt = 1;
    sessionStorage["trajectory.credential"] = JSON.stringify(stored);
  });
  await page.reload();
  await row(page, "Ship it").waitFor();
  const { renewal } = await page.evaluate(() => JSON.parse(sessionStorage["trajectory.credential"]));
  expect(renewal.expiresAt).toBeGreaterThan(Date.now());
});

test.each([true, false])("two tabs spend a refresh token once (remembered: %s)", async (remembered) => {
  issuer.lifeSeconds = 3600;
  const first = await viewer.visit("/sessions/s");
  const context = first.context();
  await first.getByLabel("Stay signed in").setChecked(remembered);
  await button(first, /^Continue with 127/).click();
  await row(first, "Ship it").waitFor();
  // As duplicating a tab does, this copies its sessionStorage.
  const [second] = await Promise.all([
    context.waitForEvent("page"),
    first.evaluate(() => void window.open(location.href)),
  ]);
  await row(second, "Ship it").waitFor();

  const renewals = [];
  await context.route(`${issuer.url}/token`, (route) => void renewals.push(route));
  issuer.lifeSeconds = 7200;
  await context.clock.setFixedTime(Date.now() + 3600_000);
  for (const tab of [first, second]) await tab.getByRole("link", { name: "Sessions" }).first().click();
  const waiting = () => first.evaluate(async () => (await navigator.locks.query()).pending.length);
  await expect.poll(async () => [renewals.length, await waiting()]).toEqual([1, 1]);
  await renewals[0].continue();

  for (const tab of [first, second]) await tab.getByRole("table").getByText("Deploy").first().waitFor();
  const kept = (tab) => tab.evaluate(() => JSON.stringify({ ...sessionStorage, ...localStorage }));
  expect(await kept(second)).toBe(await kept(first));
  expect([renewals.length, await waiting()]).toEqual([1, 0]);
});

test("an answer to a sign-in that this browser did not begin is refused", async () => {
  const page = await viewer.visit("/");
  await page.goto(`${viewer.server.url}/?code=theirs&state=theirs`);
  await page.getByRole("alert").getByText("did not begin in this browser").waitFor();
});

test("an admin creates a key, sees it once and revokes it", async () => {
  const page = await viewer.visit("/keys", { key: keys.admin });
  await button(page, "New key").click();
  await page.getByLabel("Name").fill("reviewer");
  await page.getByLabel("Role").selectOption("member");
  await page.getByLabel("Projects").fill("web, api");
  await page.getByLabel("Expires").fill("2099-01-01");
  await button(page, "Create key").click();
  const key = await page.locator(".snippet pre").textContent();
  const client = apiClient(viewer.server.url, key);
  expect((await client.get("/v1/me")).body).toEqual({
    actor: "key:reviewer",
    role: "member",
    projects: ["web", "api"],
  });
  await button(page, "Close").click();
  await gone(page.getByText(key));

  const listed = page.getByRole("row", { name: "reviewer" });
  await listed.getByText("Until 1 Jan 2099").waitFor();
  await button(listed, "Revoke").click();
  await insist(button(page.getByRole("dialog"), "Revoke"));
  await listed.getByText("Revoked").waitFor();
  expect((await client.get("/v1/me")).status).toBe(401);
});

test("an auditor places two holds, finds the session listed and lifts each", async () => {
  const held = async () => (await viewer.server.api.get("/v1/sessions/s")).body.hold;
  const page = await viewer.visit("/sessions/s", { key: keys.auditor });
  await button(page, "Place hold").click();
  await page.getByLabel("Reason").fill("Case 12");
  await button(page.getByRole("dialog"), "Place hold").click();
  await page.getByText("On hold", { exact: true }).waitFor();
  expect(await held()).toBe(true);
  await button(page, "Place hold").click();
  await page.getByLabel("Reason").fill("Case 13");
  await button(page.getByRole("dialog"), "Place hold").click();
  await gone(page.getByRole("dialog"));
  await page.getByRole("link", { name: "Holds" }).click();
  const placed = (reason) => expect.stringMatching(`^${reason}Placed by key:the-auditor, `);
  await texts(page.locator(".holds li")).toEqual([placed("Case 12"), placed("Case 13")]);
  await button(page.getByRole("row", { name: "Deploy" }), "Lift hold").click();
  await page.getByLabel(/Case 13\s*Placed by key:/).check();
  await insist(button(page.getByRole("dialog"), "Lift hold"));
  await gone(page.getByRole("dialog"));
  expect((await viewer.server.api.get("/v1/sessions/s/hold")).body.holds).toMatchObject([
    { reason: "Case 12" },
  ]);
  await texts(page.locator(".holds li")).toEqual([placed("Case 12")]);
  await button(page.getByRole("row", { name: "Deploy" }), "Lift hold").click();
  await insist(button(page.getByRole("dialog"), "Lift hold"));
  await page.getByText("No session is on hold").waitFor();
  expect(await held()).toBe(false);
  await page.goto(`${viewer.server.url}/#/sessions/_trail?q=Case+12`);
  await texts(page.locator("mark").first()).toEqual(["Case 12"]);
});

test("an auditor starts a team export and downloads its files", async () => {
  const page = await viewer.visit("/exports", { key: keys.auditor });
  await button(page, "New export").click();
  await page.getByLabel("Event types").fill("nonsense");
  await button(page, "Start export").click();
  await page
    .getByRole("dialog")
    .getByRole("alert")
    .getByText(/^“Event types” must be among/)
    .waitFor();
  await page.getByLabel("Event types").fill("user.message");
  await page.getByLabel("From", { exact: true }).fill("2020-01-01");
  await page.getByLabel("Project").fill("web");
  await button(page, "Start export").click();
  await button(page.getByRole("row", { name: /From 2020-01-01 .*Project: web/ }), "Files").click();
  const { name, text } = await downloaded(page, button(page, "Download events.csv"));
  expect(name).toBe("events.csv");
  expect(text.trim().split("\r\n")).toEqual([
    expect.stringContaining("session_id"),
    expect.stringContaining("Ship it"),
  ]);
});

test("an auditor downloads a bundle as one zip", async () => {
  const { api } = viewer.server;
  const { id } = (await api.post("/v1/exports", { format: "bundle", from: "2021-02-03" })).body;
  const page = await viewer.visit("/exports", { key: keys.auditor });
  await button(page.getByRole("row", { name: /From 2021-02-03/ }), "Download").click();
  const { name, text } = await downloaded(page, page.getByRole("button", { name: /Download as one \.zip/ }));
  expect(name).toBe(`bundle-${id}.zip`);
  expect(text).toMatch(/^PK.*?cover\.html<!doctype html>.*manifest\.json/s);
});

test("an export with no events says so, and an empty period is refused in the form's words", async () => {
  const page = await viewer.visit("/exports", { key: keys.auditor, viewport: phone });
  await button(page, "New export").click();
  await page.getByLabel("From", { exact: true }).fill("2019-05-06");
  await page.getByLabel("Until").fill("2019-05-06");
  await button(page, "Start export").click();
  await page.getByRole("alert").getByText("“Until” must be a later day than “From”").waitFor();
  await page.getByLabel("Until").fill("2019-05-07");
  await button(page, "Start export").click();
  await texts(page.getByRole("row", { name: /2019-05-06/ }).locator(".badge.warn")).toEqual(["No events"]);
});

test("keys come in pages, newest first, and an auditor's key has no projects", async () => {
  const { runtime, url } = viewer.server;
  for (let n = 0; n < 60; n++) await runtime.keys.create({ name: `bot-${n}`, role: "agent" }, "test");
  const page = await viewer.visit("/keys", { key: keys.admin, viewport: phone });
  await button(page, "New key").click();
  await page.getByLabel("Name").fill("outside-auditor");
  await page.getByLabel("Projects").fill("web");
  await page.getByLabel("Role").selectOption("auditor");
  await gone(page.getByLabel("Projects"));
  await button(page, "Create key").click();
  const key = await page.locator(".snippet pre").textContent();
  expect((await apiClient(url, key).get("/v1/me")).body.projects).toEqual([]);
  await button(page, "Close").click();

  const rows = page.locator("tbody tr");
  await texts(rows.first()).toEqual([expect.stringMatching(/^outside-auditor.*auditorAll/)]);
  expect(await rows.count()).toBe(50);
  await button(page, "Show more").click();
  await expect.poll(() => rows.count()).toBe((await runtime.keys.list(1000)).items.length);
  await page.getByLabel("Find a key").fill("The-Agent");
  await texts(rows.locator("b")).toEqual(["the-agent"]);
});

test("a bundle that lacks a damaged session is shown as incomplete", async () => {
  const { server } = viewer;
  const { log, backends } = server.runtime;
  await apiClient(server.url, keys.agent).append("damaged", message("m"));
  await server.stream.settled();
  const head = await log.open("damaged");
  await backends.commitEraser.delete("damaged", head.first);
  await backends.commits.put({ ...head, hash: "0".repeat(64) });
  await apiClient(server.url, keys.auditor).post("/v1/exports", { format: "bundle" });

  const page = await viewer.visit("/exports", { key: keys.auditor });
  const listed = page.getByRole("row", { name: /Incomplete/ });
  expect(await listed.textContent()).toContain("1 session could not be sealed.");
});
