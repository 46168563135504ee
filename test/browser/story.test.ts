import { beforeAll, expect, test } from "vitest";
import { message } from "../support/api.ts";
import { expectStory } from "./story-check.ts";
import {
  button,
  call,
  created,
  onScreen,
  phone,
  queryOf,
  result,
  row,
  seriousFindings,
  texts,
  useViewer,
} from "./visit.ts";

const rules = [{ name: "no-deploys", match: { command: "deploy" }, action: "deny" }];
const viewer = useViewer({ config: { rules } });

const kept = (id, name, more = {}) => ({
  id,
  type: "custom",
  data: { name, record: { type: name }, ...more },
});
const noise = (prefix, length) =>
  Array.from({ length }, (_, i) => kept(`${prefix}${i}`, "never_seen_before"));
const reply = (id, content) => ({ id, type: "agent.message", data: { content } });
const usage = (id, model, input_tokens) =>
  kept(id, "meter", { model, usage: { input_tokens, output_tokens: 100 } });
const failed = (id, text) => result(id, text, { status: "error" });
const timed = (events) =>
  events.map((event, i) => ({ ...event, timestamp: Date.UTC(2026, 5, 1) + 1000 * i }));

beforeAll(async () => {
  const { api } = viewer.server;
  await api.append(
    "run",
    timed([
      created("A run"),
      ...noise("n", 250),
      message("first", "Fix **all** of __init__.py\n# now"),
      call("test", "bash", { command: "pytest" }),
      failed("test", "Exit code 2\n1 failed"),
      call("edit", "file_edit", { path: "src/a.py", old_string: "a", new_string: "b" }),
      result("edit", "edited"),
      reply("fixed", "**Fixed** `a`.\n\n[ERROR]: text"),
      usage("u1", "gpt-4o", 1_234_567),
      message("second", "Ask for help"),
      call("spawn", "Task", { prompt: "Count" }),
      result("spawn", "Two", { subagentSessionId: "child" }),
      call("lint", "bash", { command: "ruff" }),
      failed("lint", "no"),
      usage("u2", "home-made", 500),
    ]),
  );
  await api.append("child", [
    created("Child", { parentSessionId: "run" }),
    { type: "custom", data: { name: "context", role: "user", content: "Count" } },
    reply("two", "Two"),
  ]);
});

test("bookkeeping of any name is folded away, and the switch, a search and a link reach it", async () => {
  const page = await viewer.visit("/nowhere");
  await expectStory(page, viewer.server.url, "run");
  await page.getByLabel("Search this session").fill("home-made");
  await texts(page.locator(".kind")).toEqual(["meter"]);
  await page.goto(`${viewer.server.url}/#/sessions/run?event=n30`);
  await texts(page.locator(".minor.selected .kind")).toEqual(["never_seen_before"]);
  await onScreen(page.locator(".selected")).toBe(true);
  expect(await page.locator(".minor").count()).toBe(1);
  await button(page, "Bookkeeping").click();
  await expect.poll(() => page.locator(".minor").count()).toBeGreaterThan(50);
});

test("a turn has its model, time, exact tokens and estimated cost, and an unpriced one is not free", async () => {
  const page = await viewer.visit("/sessions/run");
  await texts(page.locator(".turn :is(b, .meta > span)")).toEqual([
    ...["Turn 1", "gpt-4o", "5.0 s", "1,234,567 tokens in, 100 out", "est. $3.09"],
    ...["Turn 2", "home-made", "4.0 s", "500 tokens in, 100 out", "unpriced"],
  ]);
  await texts(row(page, "pytest").locator(".exit")).toEqual(["exit 2"]);
});

test("a prompt is shown as typed, and a reply's exact text is one click away", async () => {
  const page = await viewer.visit("/sessions/run");
  await texts(page.locator(".user .typed").first()).toEqual(["Fix **all** of __init__.py\n# now"]);
  await texts(page.locator(".markdown p")).toEqual(["Fixed a.", "[ERROR]: text"]);
  await button(page, "Exact text").click();
  await texts(page.locator(".agent .typed")).toEqual(["**Fixed** `a`.\n\n[ERROR]: text"]);
});

test("a model's call opens to what it saw, without its own answer", async () => {
  const page = await viewer.visit("/sessions/run");
  await button(row(page, "src/a.py"), "What the model saw").click();
  await texts(page.locator(".seen b")).toEqual(["user", "assistant", "tool"]);
  expect(await page.locator(".seen").textContent()).not.toContain("file_edit");
  expect(await seriousFindings(page)).toEqual([]);
});

test("a subagent is a link on its call, and links back to it", async () => {
  const page = await viewer.visit("/sessions/run");
  await row(page, "Task").getByRole("link").click();
  await texts(page.locator(".kind")).toEqual(["Instruction", "Agent"]);
  await page.locator(".meta a[href*=event]").click();
  await texts(page.locator(".selected .kind")).toEqual(["Task"]);
});

test("the header leads to each failure, and to the changed files", async () => {
  const page = await viewer.visit("/sessions/run", { viewport: phone });
  await page.getByRole("link", { name: "1 file changed" }).waitFor();
  expect(await seriousFindings(page)).toEqual([]);
  for (const command of ["pytest", "ruff", "pytest"]) {
    await page.getByRole("link", { name: "2 failed" }).click();
    await texts(page.locator(".selected .summary")).toEqual([command]);
  }
  await page.getByRole("link", { name: "1 file changed" }).click();
  await page.getByRole("link", { name: "src/a.py" }).click();
  await texts(page.locator(".kind")).toEqual(["file_edit"]);
});

test("rows and the report say which rule decided, and which calls the rules never saw", async () => {
  const { api } = viewer.server;
  await api.append("ruled", message("go"));
  const proposed = await api.post("/v1/sessions/ruled/guard", {
    callId: "a",
    tool: "bash",
    params: { command: "deploy a" },
  });
  expect(proposed.status).toBe(200);
  await api.append("ruled", [
    { id: "a", type: "tool.call", data: { callId: "a", tool: "bash", params: { command: "deploy a" } } },
    ...[call("b", "bash", { command: "deploy b" }), result("b", "ok")],
    ...[call("c", "bash", { command: "ls" }), result("c", "ok")],
  ]);
  const page = await viewer.visit("/sessions/ruled");
  await texts(page.locator(".marks .badge")).toEqual([
    "Rule: no-deploys",
    "Denied",
    "Not run",
    "Not enforced: no-deploys",
    "Not guarded",
  ]);
  await row(page, "deploy a").locator(".head").click();
  await page.getByText(/by rule:no-deploys/).waitFor();
  await page.getByRole("link", { name: "Report" }).click();
  const listed = (name) => texts(page.getByRole("table", { name }).locator("code"));
  await listed("Decided by a rule").toEqual(["deploy a"]);
  await listed("Not enforced").toEqual(["deploy b"]);
  await listed("Never guarded").toEqual(["deploy b", "ls"]);
});

test("a run that was guarded before it was imported opens at its prompt, with its calls in place", async () => {
  const { api } = viewer.server;
  const ids = Array.from({ length: 20 }, (_, i) => `c${i}`);
  const deploy = (callId) => ({ callId, tool: "bash", params: { command: `deploy ${callId}` } });
  for (const id of ids) await api.post("/v1/sessions/late/guard", deploy(id));
  await api.append("late", [
    message("go"),
    ...ids.map((id) => ({ id, type: "tool.call", data: deploy(id) })),
  ]);
  const page = await viewer.visit("/nowhere");
  await expectStory(page, viewer.server.url, "late");
  await texts(page.locator(".kind")).toEqual(["User", ...ids.map(() => "bash")]);
});

test("erased events turn unknown while they are being read, and are neither empty nor successes", async () => {
  const { api } = viewer.server;
  await api.append("gone", [
    message("m", "A secret"),
    kept("k", "meter"),
    call("c", "bash", { command: "ls" }),
    result("c", "ok"),
  ]);
  const page = await viewer.visit("/sessions/gone");
  await row(page, "A secret").waitFor();
  const erased = await api.post("/v1/erasures", {
    sessions: [{ sessionId: "gone", eventIds: ["m", "k", "c-result"] }],
    reason: "Asked",
  });
  expect(erased.status).toBeLessThan(300);
  await texts(page.locator(".marks .badge")).toEqual(["Erased", "Erased", "Outcome unknown", "Erased"]);
  await page.locator(".user", { hasText: "erased from the record, so it is not known" }).waitFor();
  await row(page, "3 events by local: Asked").waitFor();
  await page.getByRole("link", { name: "3 erased" }).click();
  await page.getByText("The content of 3 events was erased").waitFor();
});

test("following recovers from a failed read, and a search's rows get results that come later", async () => {
  const { api } = viewer.server;
  await api.append("live", call("slow", "bash", { command: "make needle" }));
  const page = await viewer.visit("/sessions/live?follow=1&q=needle");
  await row(page, "No result").waitFor();
  await page.route(/events\?.*q=needle/, (route) => route.abort(), { times: 1 });
  await page.route(/events\?.*q=slow/, (route) => route.abort(), { times: 1 });
  await api.append("live", [failed("slow", "broke"), message("next", "another needle")]);
  await row(page, "another needle").waitFor();
  await texts(row(page, "make needle").locator(".badge")).toEqual(["Failed"]);
});

test("a link lands on its event, against a filter, following, and a call that loads later", async () => {
  const talk = (prefix, length) => Array.from({ length }, (_, i) => message(`${prefix}${i}`));
  await viewer.server.api.append("far", [
    call("c", "bash", { command: "make" }),
    ...talk("a", 60),
    result("c", "ok"),
    ...talk("b", 150),
  ]);
  for (const [query, kind] of [
    ["event=c-result", "bash"],
    ["event=a30&hide=user.message", "User"],
    ["event=a30&q=b1", "User"],
    ["event=a30&follow=1", "User"],
  ]) {
    const page = await viewer.visit(`/sessions/far?${query}`);
    await texts(page.locator(".selected .kind")).toEqual([kind]);
    await page.waitForLoadState("networkidle");
    await onScreen(page.locator(".selected .head")).toBe(true);
    await page.close();
  }
});

test("stepping visits each match once, in order, and shows it", async () => {
  await viewer.server.api.append("found", [
    call("a", "bash", { command: "grep needle" }),
    call("b", "bash", { command: "cat" }),
    result("b", "needle of b"),
    result("a", "needle of a"),
    ...Array.from({ length: 100 }, (_, i) => message(`m${i}`, `needle ${i}`)),
  ]);
  const page = await viewer.visit("/sessions/found?q=needle");
  await row(page, "needle 0").waitFor();
  const step = async (name, id, text) => {
    await button(page, name).click();
    await expect.poll(() => queryOf(page).event).toBe(id);
    await onScreen(page.locator(".selected :is(.summary, .extract, .typed)", { hasText: text }).first()).toBe(
      true,
    );
  };
  await step("Next match", "a", "grep needle");
  await step("Next match", "b-result", "needle of b");
  await step("Next match", "a-result", "needle of a");
  await step("Next match", "m0", "needle 0");
  await step("Previous match", "a-result", "needle of a");
  await page.goto(`${viewer.server.url}/#/sessions/found?q=needle&event=m96`);
  await step("Next match", "m97", "needle 97");
});

test("the report and the charts follow new events, with exact totals", async () => {
  const { api } = viewer.server;
  const spend = (input_tokens) =>
    api.append("grows", { type: "agent.message", data: { usage: { input_tokens } } });
  await spend(1_000_001);
  const page = await viewer.visit("/sessions/grows/report");
  const total = page.locator(".totals > div", { hasText: "Input tokens" }).locator("dd");
  await texts(total).toEqual(["1,000,001"]);
  await spend(1);
  await texts(total).toEqual(["1,000,002"]);

  await page.goto(`${viewer.server.url}/#/sessions`);
  const tokens = page.locator(".chart", { hasText: "Tokens" }).locator("b");
  // Returning to the tab makes the next poll due at once.
  const polled = () =>
    expect.poll(
      async () => {
        await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
        return tokens.textContent();
      },
      { interval: 300 },
    );
  await polled().toBe("1,000,002");
  await spend(1);
  await polled().toBe("1,000,003");
});

test("a sampled timeline gives each labelled place its own time", async () => {
  const events = timed(Array.from({ length: 3000 }, (_, i) => (i ? message(`m${i}`) : created("Long"))));
  for (let at = 0; at < 3000; at += 1000)
    await viewer.server.api.append("sampled", events.slice(at, at + 1000));
  const page = await viewer.visit("/sessions/sampled", { timezoneId: "UTC" });
  await page.getByText("Sampled", { exact: true }).waitFor();
  await texts(page.locator(".timeline .axis > span")).toEqual([
    "#1 00:00:00",
    "#751 00:12:30",
    "#1,501 00:25:00",
    "#2,251 00:37:30",
    "#3,000 00:49:59",
  ]);
});
