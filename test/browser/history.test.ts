import { expect, test } from "vitest";
import { message, messages } from "../support/api.ts";
import { button, call, downloaded, insist, request, result, row, texts, useViewer } from "./visit.ts";

// Every fork, export and report is a job here, so the page has to follow each 202.
const viewer = useViewer({ inlineWorkBytesMax: 1 });

async function choose(page, text: string, action: string) {
  await row(page, text).hover();
  await button(row(page, text), action).click();
  return page.getByRole("dialog", { name: action });
}

async function hide(page, label: string) {
  await page.locator("summary", { hasText: "Filter" }).click();
  await page.getByLabel(label).uncheck();
  await page.keyboard.press("Escape");
}

test("a fork opens with its inherited events marked, and stands beside its parent", async () => {
  const { api } = viewer.server;
  await api.append("parent", [
    message("shared"),
    call("c", "read", { path: "a.ts" }),
    result("c", "text"),
    message("old", "old way"),
  ]);
  const page = await viewer.visit("/sessions/parent");
  const dialog = await choose(page, "a.ts", "Fork from here");
  await dialog.getByLabel("New session's id").fill("parent");
  await button(dialog, "Fork").click();
  await dialog.getByRole("alert").getByText("is taken").waitFor();
  await dialog.getByLabel("New session's id").fill("child");
  await button(dialog, "Fork").click();
  await page.getByRole("link", { name: "Open the fork" }).click();

  await texts(row(page, "Inherited").locator(".kind")).toEqual(["User", "read"]);
  expect((await api.events("child")).at(-1).data.afterEvent).toBe("c-result");
  await api.append("child", message("new", "new way"));
  await hide(page, "Inherited events");
  await texts(page.locator(".kind")).toEqual(["Forked", "User"]);

  await page.getByRole("link", { name: "parent", exact: true }).click();
  await row(page, "old way").waitFor();
  await page.getByRole("link", { name: "Forks" }).click();
  await page.getByRole("link", { name: "Compare" }).click();
  await texts(page.getByLabel("Parent's steps").locator(".typed")).toEqual(["old way"]);
  await texts(page.getByLabel("Fork's steps").locator(".typed")).toEqual(["new way"]);
});

test("a restore first says what it sets aside, and can be undone", async () => {
  const { api } = viewer.server;
  await api.append("r", messages("m", 4));
  const page = await viewer.visit("/sessions/r");
  let dialog = await choose(page, "m2", "Restore to here");
  await dialog.getByText("2 events will be set aside").waitFor();
  await texts(dialog.locator(".event-lines").last().locator("li")).toEqual(["#4User m3", "#5User m4"]);
  expect(await api.events("r")).toHaveLength(5);
  await insist(button(dialog, "Restore"));
  await texts(row(page, "Restored away").locator(".typed")).toEqual(["m3", "m4"]);

  dialog = await choose(page, "m4", "Restore to here");
  await dialog.getByText("2 events that an earlier restore set aside will come back").waitFor();
  await button(dialog, "Cancel").click();
  await hide(page, "Restored-away events");
  await texts(page.locator(".typed")).toEqual(["m1", "m2"]);

  await api.post("/v1/sessions/r/restore", { toEvent: "m3" });
  await texts(page.locator(".typed")).toEqual(["m1", "m2", "m3"]);
});

test("a request is allowed or denied in place, and waits again after a restore to it", async () => {
  const { api } = viewer.server;
  await api.append("a", [
    request("push", { tool: "bash", params: { command: "git push" }, live: true }),
    request("wipe", { tool: "bash", params: { command: "rm -r data" }, live: true }),
    {
      type: "tool.approval.resolved",
      data: { approvalId: "wipe", decision: "allowed", decidedBy: "the agent" },
    },
  ]);
  const page = await viewer.visit("/sessions/a");
  await texts(row(page, "rm -r").locator(".marks .badge")).toEqual(["Awaiting approval"]);
  await insist(button(row(page, "git push"), "Allow"));
  await texts(row(page, "git push").locator(".marks .badge")).toEqual(["Allowed"]);
  await insist(button(row(page, "rm -r"), "Deny"));
  await page.getByLabel("Reason").fill("Não, obrigado");
  await insist(button(page.getByRole("dialog"), "Deny"));
  await texts(row(page, "rm -r").locator(".marks .badge")).toEqual(["Denied"]);
  expect((await api.events("a")).slice(-2)).toMatchObject([
    { verified: true, data: { approvalId: "push", decision: "allowed" } },
    { verified: true, data: { approvalId: "wipe", decision: "denied", reason: "Não, obrigado" } },
  ]);

  await api.post("/v1/sessions/a/restore", { toEvent: "push" });
  await button(row(page, "git push"), "Allow").waitFor();
});

test("a report and an export that take a job still arrive", async () => {
  await viewer.server.api.append("slow", messages("m", 3));
  const page = await viewer.visit("/sessions/slow/report");
  await texts(page.locator(".totals > div", { hasText: "User messages" })).toEqual(["User messages3"]);
  await page.locator("summary", { hasText: "Export" }).click();
  expect((await downloaded(page, button(page, /^Markdown/))).text).toMatch(/^# Session: slow\n/);
});
