import { expect, test } from "vitest";
import { message } from "../support/api.ts";
import { button, created, insist, request, row, useViewer } from "./visit.ts";

const viewer = useViewer();

/** A page on a clock that the test moves, and the API requests that it makes. */
async function idlePage(path, ready) {
  const page = await viewer.visit("/nowhere");
  await page.clock.install();
  await page.goto(`${viewer.server.url}/?#${path}`);
  await ready(page).waitFor();
  const requests = [];
  let open = 0;
  page.on("request", (sent) => {
    open++;
    requests.push(sent.url().slice(viewer.server.url.length));
  });
  for (const end of ["requestfinished", "requestfailed"]) page.on(end, () => open--);
  const pass = async (seconds, step = 3) => {
    for (let done = 0; done < seconds; done += step) {
      await page.clock.runFor(step * 1000);
      await expect.poll(() => open, { interval: 5 }).toBeLessThanOrEqual(0);
    }
  };
  const setHidden = (value) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  return { page, requests, pass, setHidden };
}

test("an idle session's tab polls briefly and seldom, not at all while hidden, and at once on return", async () => {
  await viewer.server.api.append("idle", [created("Idle"), message("m", "Ship it")]);
  const { page, requests, pass, setHidden } = await idlePage("/sessions/idle", (tab) => row(tab, "Ship it"));
  await pass(75, 15);
  requests.length = 0;
  await pass(60);
  // The benchmark prices an open tab from these two requests.
  expect(new Set(requests)).toEqual(new Set(["/v1/sessions/idle", "/v1/approvals?limit=50"]));
  expect(requests.length).toBeLessThanOrEqual(11);

  await setHidden(true);
  await pass(3);
  requests.length = 0;
  await viewer.server.api.append("idle", message("n", "While away"));
  await pass(120, 30);
  expect(requests).toEqual([]);
  await setHidden(false);
  await row(page, "While away").waitFor();
});

test("a large session that grows is read whole seldom, says so, and is read at once on request", async () => {
  const { api } = viewer.server;
  await api.append("large", [created("Large"), message("m", "First")]);
  const counted = (tab, prompts) => tab.locator(".findings", { hasText: `${prompts} prompt` });
  const { page, requests, pass } = await idlePage("/sessions/large", (tab) => tab.getByText("Turn 1"));
  await page.route("**/v1/sessions/large", async (route) => {
    const { body } = await api.get("/v1/sessions/large");
    await route.fulfill({ json: { ...body, sizeBytes: 50_000_000 } });
  });
  await page.getByRole("link", { name: "Report" }).click();
  await page.locator(".totals").waitFor();
  const grow = async (id, readTo) => {
    requests.length = 0;
    await api.append("large", message(id, id));
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await button(page, `Counted to #${readTo}: update`).waitFor();
  };

  await grow("second", 2);
  await pass(120, 30);
  expect(requests.filter((path) => path.endsWith("/report"))).toEqual([]);
  await page.clock.fastForward("10:00");
  await counted(page, 2).waitFor();

  await grow("third", 3);
  await button(page, "Counted to #3: update").click();
  await counted(page, 3).waitFor();
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

test("a proxy's empty 200 is not shown as a decision", async () => {
  await viewer.server.api.append("asks", [created("Asks"), request("r", { tool: "deploy" })]);
  const page = await viewer.visit("/sessions/asks");
  await page.route("**/approvals/r", (route) => route.fulfill({ status: 200, body: "{}" }));
  await insist(button(page, "Allow"));
  await page.getByText("does not say that this was done").waitFor();
  await page.unrouteAll();
  await insist(button(page, "Allow"));
  await row(page, "Allowed").waitFor();
});
