import { expect, test } from "vitest";
import { message, messages } from "../support/api.ts";
import { button, call, created, queryOf, result, seriousFindings, texts, useViewer } from "./visit.ts";

const viewer = useViewer();

test("the team's events are searched, a search can be stopped and go on, and a hit opens on its event", async () => {
  const { api } = viewer.server;
  await api.append("old", [
    created("Login"),
    ...messages("step", 60),
    call("edit", "Edit", { file_path: "/repo/src/auth/login.ts" }),
    result("edit", "done"),
  ]);
  await api.append("new", message("m", "<img src=x onerror=alert(1)> one STEP more"));
  const page = await viewer.visit("/search");
  const status = page.locator(".search-status p");

  await page.route("**/v1/search*", () => {});
  await page.getByLabel("Text in any event").fill("step");
  await button(page, "Search").click();
  await button(page, "Stop").click();
  await texts(status).toEqual(["Nothing has been searched."]);
  await page.unroute("**/v1/search*");
  await button(page, "Search further").click();
  await texts(status).toEqual([expect.stringMatching(/^Not finished: 50 hits/)]);
  await texts(page.locator(".hit a").first()).toEqual(["<img src=x onerror=alert(1)> one STEP more"]);
  await texts(page.locator("mark").first()).toEqual(["STEP"]);
  await button(page, "Search further").click();
  await texts(status).toEqual(["Complete: 61 hits among 65 events."]);

  await page.getByLabel("Text in any event").fill("");
  await page.getByLabel("Path").fill("src/auth/**");
  await page.keyboard.press("Enter");
  await texts(page.locator(".hit a")).toEqual(["/repo/src/auth/login.ts"]);
  expect(await seriousFindings(page)).toEqual([]);
  await page.locator(".hit a").click();
  await page.locator(".step.selected", { hasText: "login.ts" }).waitFor();
  expect(queryOf(page)).toEqual({ event: "edit" });
});
