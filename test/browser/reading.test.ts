import { exec } from "node:child_process";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { message } from "../support/api.ts";
import {
  button,
  call,
  created,
  downloaded,
  gone,
  queryOf,
  request,
  result,
  row,
  texts,
  useViewer,
} from "./visit.ts";

const viewer = useViewer();
const pixel =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const lines = Array.from({ length: 200 }, (_, i) => `line ${i + 1}.`).join("\n");

beforeAll(async () => {
  await viewer.server.api.append("s", [
    created("重构 utils"),
    message("ask", "帮我重构 utils 目录. Atenção à validação"),
    { id: "think", type: "agent.thinking", data: { content: "Where is it used?" } },
    call("grep", "search", { pattern: "formatDate" }),
    result("grep", lines, { duration_ms: 800 }),
    request("may", { tool: "file_edit", params: { path: "a.ts" } }),
    {
      id: "yes",
      type: "tool.approval.resolved",
      data: { approvalId: "may", decision: "allowed", decidedBy: "ana" },
    },
    call("edit", "file_edit", { path: "a.ts", old_string: "same\nbefore", new_string: "same\nafter" }),
    result("edit", "edited"),
    call("shot", "screenshot", {}),
    result("shot", [{ type: "image", source: { type: "base64", media_type: "image/png", data: pixel } }]),
    call("hung", "bash", { command: "sleep 999" }),
    { id: "done", type: "agent.message", data: { content: "**Done**:\n\n- one\n- `two`" } },
  ]);
});

test("a row for each step, with a call joined to its approval and its result", async () => {
  const page = await viewer.visit("/sessions/s");
  await texts(page.locator(".kind")).toEqual([
    "User",
    "Thinking",
    "search",
    "file_edit",
    "screenshot",
    "bash",
    "Agent",
  ]);
  await texts(row(page, "formatDate").locator(".took")).toEqual(["800 ms"]);
  await texts(row(page, "a.ts").locator(".badge")).toEqual(["Allowed"]);
  await texts(row(page, "a.ts").locator(".diff > span")).toEqual([" same", "-before", "+after"]);
  await texts(page.locator(".stalled .head")).toEqual([expect.stringMatching(/sleep 999No result/)]);
  await texts(row(page, "Done").locator("strong, li code")).toEqual(["Done", "two"]);
  await expect.poll(() => page.locator("img").evaluate((image) => image.naturalWidth)).toBe(1);
});

test("times are the reader's own, and a new day is named", async () => {
  const at = (id: string, timestamp: string) => ({ ...message(id), timestamp });
  await viewer.server.api.append("days", [at("a", "2026-03-01T15:59:00Z"), at("b", "2026-03-01T16:01:00Z")]);
  const page = await viewer.visit("/sessions/days", { timezoneId: "Asia/Shanghai" });
  await texts(page.locator(".step :is(time, .day)")).toEqual(["23:59:00", "2 Mar 2026", "00:01:00"]);
});

test("long output is folded until it is asked for", async () => {
  const page = await viewer.visit("/sessions/s");
  const step = row(page, "formatDate");
  await step.locator(".head").click();
  expect(await step.locator(".result").textContent()).toMatch(/line 14\.Show more/);
  await button(step, /Show more/).click();
  await step.getByText("line 200.").waitFor();
});

test("the inspector shows, and saves, the record byte for byte", async () => {
  const { api } = viewer.server;
  await api.append(
    "exact",
    '{"id":"n","type":"custom","data":{"2":1.0,"1":[9007199254740993,18446744073709551617,1e400],"s":"\\u00e9\\ud83d"}}',
  );
  await api.post("/v1/sessions/exact/fork", { afterEvent: "n", id: "exact-fork" });
  const record = (await api.get("/v1/sessions/exact/export?format=jsonl")).text.split("\n")[1];
  const page = await viewer.visit("/sessions/exact-fork?event=n");
  expect((await page.locator(".record").textContent()).replace(/\s/g, "")).toBe(record);
  await row(page, "[9007199254740993,18446744073709551617,1e400]").waitFor();
  expect(await downloaded(page, button(page, "Download the record"))).toEqual({
    name: "n.json",
    text: record,
  });
});

test("type checkboxes, the search and the selection live in the URL", async () => {
  const page = await viewer.visit("/sessions/s");
  await page.locator("summary", { hasText: "Filter" }).click();
  await button(page, "None").click();
  await page.getByText("No events match").waitFor();
  await page.getByLabel("user.message").check();
  await page.getByLabel("agent.message").check();
  await page.keyboard.press("Escape");
  await texts(page.locator(".kind")).toEqual(["User", "Agent"]);
  await page.getByLabel("Search this session").fill("ATENÇÃO");
  await texts(page.locator(".kind, mark")).toEqual(["User", "Atenção"]);
  await page.locator(".head").click();
  expect(queryOf(page)).toMatchObject({
    q: "ATENÇÃO",
    event: "ask",
    hide: expect.stringContaining("tool.call"),
  });

  await page.reload();
  await texts(page.locator(".selected mark")).toEqual(["Atenção"]);
  expect(await page.getByLabel("Search this session").inputValue()).toBe("ATENÇÃO");
});

test("a match deep in a folded result is quoted, under the call that it answers", async () => {
  const page = await viewer.visit("/sessions/s?q=line+150.");
  await texts(page.locator(".kind, mark")).toEqual(["search", "line 150."]);
  await texts(page.locator(".matches")).toEqual(["1 match"]);
});

test("a search arrives exactly as it was typed", async () => {
  await viewer.server.api.append("odd", [message("a", "a&b=c+d% (x"), message("b", "a b c d")]);
  const page = await viewer.visit("/sessions/odd");
  await page.getByLabel("Search this session").fill("a&b=c+d% (");
  await texts(page.locator(".kind, mark")).toEqual(["User", "a&b=c+d% ("]);
});

test("the keyboard alone opens a session, moves, inspects and searches", async () => {
  const page = await viewer.visit("/approvals");
  await page.getByText("Nothing is waiting").waitFor();
  await page.keyboard.press("Control+k");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("重构");
  await texts(page.locator(".switcher a")).toEqual(["重构 utils"]);
  await page.keyboard.press("Enter");
  await row(page, "Done").waitFor();
  for (const [key, kind] of [
    ["j", "User"],
    ["j", "Thinking"],
    ["k", "User"],
  ]) {
    await page.keyboard.press(key);
    await texts(page.locator(".selected .kind")).toEqual([kind]);
  }
  await page.getByText("#2 ask").waitFor();
  await page.keyboard.press("f");
  await page.getByRole("dialog", { name: "Fork from here" }).waitFor();
  await page.keyboard.press("Escape");
  await gone(page.locator("dialog"));
  await page.keyboard.press("Escape");
  await gone(page.getByLabel("Inspector", { exact: true }));
  await page.keyboard.press("/");
  await page.keyboard.type("sleep");
  await texts(page.locator(".kind")).toEqual(["bash"]);
});

test("what is typed before a box's first frame is kept", async () => {
  const page = await viewer.visit("/approvals");
  await page.getByText("Nothing is waiting").waitFor();
  await page.evaluate(async () => {
    const opened = new Promise((resolve) =>
      new MutationObserver(resolve).observe(document.querySelector(".top-bar"), { childList: true }),
    );
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "k", ctrlKey: true, bubbles: true }));
    await opened;
    const box = Object.assign(document.querySelector(".switcher input"), { value: "no such title" });
    box.dispatchEvent(new InputEvent("input"));
  });
  await page.getByText("No sessions match").waitFor();
});

test("every format is exported as the API gives it", async () => {
  const page = await viewer.visit("/sessions/s");
  const formats = { markdown: /^Markdown/, json: /^JSON Events/, jsonl: /^JSON Lines/, csv: /^CSV/ };
  for (const [format, name] of Object.entries(formats)) {
    await page.locator("summary", { hasText: "Export" }).click();
    const { text } = await downloaded(page, button(page, name));
    expect(text).toBe((await viewer.server.api.get(`/v1/sessions/s/export?format=${format}`)).text);
  }
});

test("the report lists what happened, and leads to the event", async () => {
  const page = await viewer.visit("/sessions/s");
  await page.getByRole("link", { name: "Report" }).click();
  await texts(page.locator(".totals > div", { hasText: "Tool calls" })).toEqual(["Tool calls4"]);
  await texts(page.getByRole("table", { name: "Files" }).locator("code")).toEqual(["a.ts"]);
  await page.getByRole("table", { name: "Effect unknown" }).getByRole("link").click();
  await texts(page.locator(".selected .summary")).toEqual(["sleep 999"]);
});

test("it says how far a session is sealed, and the command that verifies it", async () => {
  const { api } = viewer.server;
  await api.append("sealed", message("a"));
  const page = await viewer.visit("/sessions/sealed");
  await button(page, "Not sealed yet").click();
  await button(page, "Seal now").click();
  await page.getByText("2 of 2 events").waitFor();
  const command = await page.locator(".snippet pre").textContent();
  const verdict = await promisify(exec)(`${command} --json`, {
    env: { ...process.env, XDG_STATE_HOME: viewer.server.data },
  });
  expect(JSON.parse(verdict.stdout)).toMatchObject({ ok: true });
  await button(page, "Close").click();
  await api.append("sealed", message("b"));
  await button(page, "Sealed to #2").waitFor();
});

test("an unknown session or event, and a failed read, say so", async () => {
  const page = await viewer.visit("/sessions/nothing");
  await page.getByRole("heading", { name: "No such session" }).waitFor();
  await page.route("**/events?after=0*", (route) => route.abort(), { times: 1 });
  await page.goto(`${viewer.server.url}/#/sessions/s?event=nothing`);
  await page.locator(".inspector [role=alert]", { hasText: "nothing" }).waitFor();
  await button(page.locator(".floating", { hasText: "cannot be reached" }), "Try again").click();
  await row(page, "Done").waitFor();
});
