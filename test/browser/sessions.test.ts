import { expect, test } from "vitest";
import { message, messages } from "../support/api.ts";
import { button, call, created, insist, queryOf, request, result, texts, useViewer } from "./visit.ts";

const viewer = useViewer();
const names = (page) => page.locator(".session-cell a");

// These tests build on each other, from an empty server on.
test("an empty deployment shows how to connect an agent, until one does", async () => {
  const page = await viewer.visit("/");
  const curl = await page.locator(".snippet", { hasText: "curl" }).textContent();
  const [, url, body] = /^curl (\S+).*-d '(.*)'$/s.exec(curl);
  await fetch(url, { method: "POST", body, headers: { "content-type": "application/json" } });
  await texts(names(page)).toEqual(["Hello"]);
});

test("forks and subagents stand under their parent, and the list is searched, filtered and sorted", async () => {
  const { api } = viewer.server;
  await api.post("/v1/sessions/main/events?project=web&owner=key:ana", [created("Main"), message("m")]);
  await api.post("/v1/sessions/big/events?project=api&owner=key:bo", [
    created("Configuração"),
    ...messages("m", 50),
  ]);
  await api.append("helper", [created("Helper", { parentSessionId: "main" })]);
  await api.post("/v1/sessions/main/fork", { afterEvent: "m", id: "branch" });
  await expect.poll(async () => (await api.get("/v1/sessions?parent=main")).body.sessions.length).toBe(2);

  const page = await viewer.visit("/sessions");
  const ids = page.locator(".session-cell code");
  await texts(ids).toEqual(["main", "branch", "helper", "big", "hello"]);
  await texts(page.locator("[data-depth='1'] .badge")).toEqual(["Fork", "Subagent"]);
  await page.getByLabel("Sort").selectOption("size");
  await texts(ids.first()).toEqual(["big"]);
  await page.getByLabel("Search sessions").fill("CONFIGURAÇÃO");
  await texts(page.locator("mark")).toEqual(["Configuração"]);
  await page.getByLabel("Status").selectOption("archived");
  await button(page, "Clear the filters").click();
  await page.getByLabel("Project").fill("web");
  await texts(ids).toEqual(["main", "branch"]);
  await page.getByLabel("Owner").fill("key:ana");
  await texts(ids).toEqual(["main"]);
  expect(queryOf(page)).toEqual({ sort: "size", project: "web", owner: "key:ana" });
  await names(page).click();
  await page.getByRole("heading", { name: "Main" }).waitFor();
});

test("the charts count events, errors, denials and tokens by day", async () => {
  const { api } = viewer.server;
  const daysAgo = (days: number, event: object) => ({ ...event, timestamp: Date.now() - days * 86_400_000 });
  await api.post("/v1/sessions/counted/events?project=charts", [
    daysAgo(40, { type: "error.occurred", data: { message: "long ago" } }),
    daysAgo(2, call("c", "bash", { command: "false" })),
    daysAgo(2, result("c", "", { status: "error", usage: { input_tokens: 1000, output_tokens: 234 } })),
    daysAgo(1, { type: "tool.approval.resolved", data: { decision: "denied" } }),
  ]);
  await expect.poll(async () => (await api.get("/v1/stats?project=charts")).body.totals.events).toBe(5);
  const page = await viewer.visit("/sessions?project=charts");
  await texts(page.locator(".chart b")).toEqual(["3", "1", "1", "1,234", "unpriced"]);
  expect(await page.locator(".chart").first().locator("i").count()).toBe(2);
  await page.getByLabel("Period of the charts").selectOption("all");
  await texts(page.locator(".chart b")).toEqual(["5", "2", "1", "1,234", "unpriced"]);
});

test("cost shows in the list, the charts, a session's page and its report", async () => {
  const { api, runtime } = viewer.server;
  const said = (model) => ({ type: "agent.message", data: { model, usage: { input_tokens: 100_000 } } });
  await api.post("/v1/sessions/paid/events?project=paid", [said("gpt-4o"), said("<b>house")]);
  await api.post("/v1/sessions/paid-helper/events?project=paid", [
    { type: "session.created", data: { parentSessionId: "paid" } },
    said("gpt-4o"),
  ]);
  for (const id of ["paid", "paid-helper"]) await runtime.projector.project(id);
  const list = await viewer.visit("/sessions?project=paid");
  await texts(list.locator('td[data-name="Est. cost"]')).toEqual(["$0.25+", "$0.25"]);
  await texts(list.locator(".chart b").last()).toEqual(["$0.50+"]);
  await list.getByText(/an estimate at list prices of .* leaves out 100,000 tokens/).waitFor();
  const page = await viewer.visit("/sessions/paid/report");
  await page.getByText("$0.50+ with 1 subagent").waitFor();
  await page.getByText('"<b>house": { input: USD').waitFor();
  await texts(page.locator(".totals > div", { hasText: "Estimated cost" })).toEqual(["Estimated cost$0.25+"]);
});

test("waiting approvals are listed with all that they would do, and decided there", async () => {
  const { api } = viewer.server;
  const command = `echo ${"harmless ".repeat(40)}&& rm -r data`;
  await api.append("asks", [
    call("c2", "bash", { command }),
    request("r", { tool: "bash", toolCallId: "c2" }),
  ]);
  await expect.poll(async () => (await api.get("/v1/approvals")).body.approvals.length).toBe(1);
  const page = await viewer.visit("/");
  await page.getByRole("link", { name: "Review" }).click();
  await texts(page.locator(".request pre")).toEqual([command]);
  await insist(button(page, "Allow"));
  await button(page, "Clear decided").click();
  await page.getByText("Nothing is waiting").waitFor();
  expect((await api.events("asks")).at(-1)).toMatchObject({ verified: true, data: { decision: "allowed" } });
});

test("a long list goes on when asked", async () => {
  const { api } = viewer.server;
  for (let i = 0; i < 55; i++) await api.append(`many-${i}`, message("m"));
  await expect.poll(async () => (await api.all("/v1/sessions?q=many", "sessions")).length).toBe(55);
  const page = await viewer.visit("/sessions?q=many");
  await expect.poll(() => names(page).count()).toBe(50);
  await button(page, "Show more").click();
  await expect.poll(() => names(page).count()).toBe(55);
});
