import { expect, test } from "vitest";
import { messages } from "../support/api.ts";
import {
  button,
  call,
  gone,
  insist,
  onScreen,
  phone,
  request,
  row,
  seriousFindings,
  texts,
  useViewer,
} from "./visit.ts";

const rules = [
  {
    name: "deploys",
    match: { command: "deploy" },
    action: "ask",
    reason: "It reaches customers.",
    timeout_seconds: 600,
  },
];
const viewer = useViewer({ config: { rules } });

const asks = (id: string, command: string) => request(id, { tool: "bash", params: { command }, live: true });
const card = (page, text: string) => page.locator(".request, .step", { hasText: text });
const ready = (locator) => locator.click({ trial: true });
const decided = async (id: string) =>
  (await viewer.server.api.events(id, "type=tool.approval.resolved")).map(({ data }) => data.approvalId);
const places = [
  ["the Approvals page", () => "/approvals"],
  ["a session", (id: string) => `/sessions/${id}`],
] as const;

test.each(places)("on %s, a second click on Allow decides nothing more", async (name, pathOf) => {
  const id = `twice-${name.length}`;
  await viewer.server.api.append(id, [asks("one", `echo ${id} one`), asks("two", `echo ${id} two`)]);
  const page = await viewer.visit(pathOf(id));
  const allow = button(card(page, `${id} one`), "Allow");
  await ready(allow);
  const { x, y } = await allow.boundingBox();
  const before = await card(page, `${id} one`).boundingBox();
  await insist(allow);
  await page.getByText("You allowed this").waitFor();
  for (const pauseMs of [0, 500, 1500]) {
    await page.waitForTimeout(pauseMs);
    await page.mouse.click(x + 10, y + 10);
  }
  expect(await decided(id)).toEqual(["one"]);
  expect((await card(page, `${id} one`).boundingBox()).y).toBe(before.y);
  await card(page, `${id} one`).getByText("You allowed this").waitFor();

  await viewer.server.api.post(`/v1/sessions/${id}/approvals/two`, { decision: "denied" });
  await card(page, `${id} two`).getByText("No longer waiting").waitFor();
});

test("a button that has just appeared or moved takes no click", async () => {
  const page = await viewer.visit("/approvals");
  await page.getByText("Nothing is waiting").waitFor();
  const sent = [];
  page.on("request", (made) => made.method() === "POST" && sent.push(made.url()));
  // The clicks are made in the page, so that a slow machine cannot put time between a change and its click.
  await page.evaluate(() => {
    globalThis.clickAllow = () =>
      document.querySelector(".decide .primary").dispatchEvent(new MouseEvent("click", { detail: 1 }));
    const observer = new MutationObserver(() => {
      if (!document.querySelector(".decide .primary:enabled")) return;
      observer.disconnect();
      globalThis.clickAllow();
    });
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
  });
  await viewer.server.api.append("moves", asks("r", "echo moves"));
  await ready(button(page, "Allow"));
  await page.evaluate(() => {
    document.querySelector(".request").style.marginTop = "40px";
    globalThis.clickAllow();
  });
  await ready(button(page, "Allow"));
  expect(sent).toEqual([]);
  await page.evaluate(() => globalThis.clickAllow());
  await page.getByText("You allowed this").waitFor();
});

test.each(places)("on %s, nothing is decided before it is shown", async (name, pathOf) => {
  const id = `unseen-${name.length}`;
  await viewer.server.api.append(id, [
    call("far", "bash", { command: "rm -r data" }),
    request("r", { tool: id, toolCallId: "far" }),
  ]);
  const page = await viewer.visit("/search");
  await page.route("**/events/far", (route) => route.abort());
  await page.goto(`${viewer.server.url}/#${pathOf(id)}?hide=tool.call`);
  const unseen = card(page, id);
  await button(unseen, "Try again").waitFor();
  await texts(unseen.locator(".decide button:disabled")).toEqual(["Allow", "Deny"]);
  await page.unrouteAll();
  await button(unseen, "Try again").click();
  await unseen.getByText("rm -r data").waitFor();
  await insist(button(unseen, "Allow"));
  await expect.poll(() => decided(id)).toEqual(["r"]);
});

test.each(places)("on %s, Allow waits until no part of the request is folded away", async (name, pathOf) => {
  const id = `folded-${name.length}`;
  const params = { command: `${"echo fine\n".repeat(40)}echo last`, sandbox: "off" };
  await viewer.server.api.append(id, request("r", { tool: "bash", params }));
  const page = await viewer.visit(pathOf(id));
  const long = card(page, "echo fine");
  await long.getByText("It cannot be allowed while").waitFor();
  await texts(long.locator(".decide button:disabled")).toEqual(["Allow"]);
  await texts(long.locator(".output")).toEqual([
    expect.not.stringContaining("echo last"),
    expect.stringMatching(/^\{\s*"sandbox": "off"\s*\}$/),
  ]);
  await button(long, /Show more/).click();
  await long.getByText("echo last").waitFor();
  await insist(button(long, "Allow"));
  await expect.poll(() => decided(id)).toEqual(["r"]);
});

test("a fork's copy of a request is not offered, and nobody is said to be waiting", async () => {
  const { api } = viewer.server;
  await api.append("original", asks("r", "echo copied"));
  await api.post("/v1/sessions/original/fork", { afterEvent: "r", id: "copy" });
  await api.append("copy", asks("own", "echo own"));
  const page = await viewer.visit("/approvals");
  await card(page, "echo own").waitFor();
  await card(page, "echo copied").getByText("Whether it still does is not known").waitFor();
  await texts(card(page, "echo copied").locator(".meta a")).toEqual(["original"]);

  await page.goto(`${viewer.server.url}/#/sessions/copy?event=r`);
  await button(row(page, "echo own"), "Allow").waitFor();
  expect(await button(row(page, "echo copied"), "Allow").count()).toBe(0);
  await button(page, "Expand all").click();
  await page.getByRole("link", { name: "where it was made" }).click();
  await button(row(page, "echo copied"), "Allow").waitFor();
});

test("a notification's link, opened on a phone, lands on the rule, its reason, its deadline and the buttons", async () => {
  const { api } = viewer.server;
  await api.append("ruled", messages("m", 150));
  const proposal = {
    callId: "c",
    tool: "bash",
    params: { command: "./deploy production" },
    cwd: "/srv/shop",
  };
  const { approvalId, expiresAt } = (await api.post("/v1/sessions/ruled/guard", proposal)).body;
  const deadline = new Date(expiresAt).toISOString().slice(11, 19);
  const page = await viewer.visit("/approvals", { viewport: phone, timezoneId: "UTC" });
  for (const path of ["/approvals", `/sessions/ruled?event=${approvalId}`]) {
    await page.goto(`${viewer.server.url}/#${path}`);
    await page.reload();
    await onScreen(button(card(page, "./deploy production"), "Allow")).toBe(true);
    for (const text of ["In /srv/shop", "the rule deploys: It reaches customers.", deadline])
      await onScreen(page.locator(".terms .remark", { hasText: text })).toBe(true);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(phone.width);
    await ready(button(card(page, "./deploy production"), "Allow"));
    expect(await seriousFindings(page)).toEqual([]);
  }
  await insist(button(page, "Allow"));
  await gone(button(page, "Allow"));
  await card(page, "./deploy production").locator(".head").click();
  await page.getByLabel("Inspector", { exact: true }).waitFor();
  await expect
    .poll(async () => (await api.post("/v1/sessions/ruled/guard", proposal)).body.verdict)
    .toBe("allow");
});
