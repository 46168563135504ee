import { once } from "node:events";
import { createServer } from "node:http";
import { eventTypes } from "@trajectory/core/events";
import { afterAll, beforeAll, expect, test } from "vitest";
import { button, call, gone, phone, request, result, seriousFindings, texts, useViewer } from "./visit.ts";

const viewer = useViewer({ auth: true, demo: true });
let connections = 0;
const otherHost = createServer((_, response) => response.end()).on("connection", () => connections++);
const markup = "<img src=x onerror=alert(1)>";
let hostile: string;
let name: string;

beforeAll(async () => {
  await once(otherHost.listen(0, "127.0.0.1"), "listening");
  const other = `http://127.0.0.1:${otherHost.address().port}`;
  name = `${markup}"'><a href=${other}>`;
  hostile = `${markup}<script>alert(1)</script><link rel=stylesheet href=${other}> [a](javascript:alert(1)) [b](${other}) <${other}> ![c](${other}/c.png) ![d](data:image/svg+xml;base64,PHN2Zy8+) \0\u001b[31m\u202e\ud83d\n\n<iframe src=${other}></iframe>\n\n${"W".repeat(300)}`;
  const members = [
    "title",
    "content",
    "tool",
    "params",
    "mode",
    "status",
    "result",
    "duration_ms",
    "riskLevel",
    "decision",
    "decidedBy",
    "reason",
    "message",
    "code",
    "name",
    "model",
    "toolCallId",
    "approvalId",
    "callId",
    "afterEvent",
    "attachments",
    "config",
  ];
  const images = [
    { type: "image_url", image_url: { url: other } },
    { media_type: "image/svg+xml", data: "PHN2Zy8+" },
  ];
  const nested = JSON.parse(`${"[".repeat(40)}${"]".repeat(40)}`);
  const shapes = [hostile, { [hostile]: hostile, toString: 1 }, images, nested, null, 7];
  const { api } = viewer.server;
  const { key } = await viewer.server.as(name, "agent", [name]);
  const events = [
    ...shapes.flatMap((value) =>
      eventTypes
        .filter((type) => type !== "session.restored" && type !== "session.created")
        .map((type) => ({
          type,
          origin: { actor: hostile },
          data: Object.fromEntries(members.map((member) => [member, value])),
        })),
    ),
    call("edit", "file_edit", { path: hostile, old_string: hostile, new_string: markup }),
    request("ask", { tool: "file_edit", toolCallId: "edit", riskLevel: hostile }),
    result("edit", hostile, { status: "error" }),
    { id: "last", type: "agent.message", data: { content: hostile } },
  ];
  const first = { type: "session.created", data: { title: hostile, config: { [hostile]: hostile } } };
  const stored = await api.post("/v1/sessions/x/events", [first, ...events], {
    headers: { authorization: `Bearer ${key}` },
  });
  expect(stored.status).toBe(200);
  await api.post("/v1/sessions/x/fork", { afterEvent: "edit", id: "x-fork" });
  await api.post("/v1/sessions/x-fork/restore", { toEvent: stored.body.events.at(-6).id });
  await api.send("PUT", "/v1/sessions/x/hold", { reason: hostile });
  await api.post("/v1/exports", { format: "csv", q: markup, project: name });
});
afterAll(() => otherHost.close());

/** Each page and dialog, with what shows that it has loaded, and a control to press then. */
const views: [path: string, ready: string, ...press: string[]][] = [
  ["/sessions", ".session-cell", "Open a session"],
  [`/sessions?q=${encodeURIComponent(markup)}`, "mark", "Keyboard shortcuts"],
  ["/sessions/demo?q=invoice", "mark", "Expand all"],
  ["/sessions/x", ".markdown", "Expand all"],
  ["/sessions/x?event=edit", ".record", "Restore to here"],
  ["/sessions/x/report", ".totals", "Lift hold"],
  ["/sessions/x/compare", ".session-cell"],
  ["/sessions/x-fork?event=edit", ".record", "Fork from here"],
  ["/sessions/x-fork/compare", ".side + .side .step"],
  ["/approvals", ".request .diff", "Deny"],
  ["/exports", "td", "New export"],
  ["/holds", "td"],
  ["/keys", "td", "New key"],
];

async function tour(page, check: (view: string) => Promise<void>) {
  await page.locator(".top-bar").waitFor();
  for (const [path, ready, press] of views) {
    await page.goto(`${viewer.server.url}/#${path}`);
    await page.reload();
    await page.locator(ready).first().waitFor();
    await expect.poll(() => page.locator(".loading").count()).toBe(0);
    if (press !== "Expand all") await check(path);
    if (!press) continue;
    await page.getByRole("button", { name: press }).last().click();
    await expect.poll(() => page.locator(".loading").count()).toBe(0);
    await check(`${path}, then ${press}`);
  }
}

test("what agents wrote stays text on every page, and reaches no other host", async () => {
  const page = await viewer.visit("/", { key: viewer.server.adminKey });
  await tour(page, async (view) => {
    const found = await page.evaluate(() => ({
      elements: document.querySelectorAll("body :is(script, iframe, link, style, img, [onerror])").length,
      links: [...document.links]
        .map((link) => link.getAttribute("href"))
        .filter((href) => !href.startsWith("#/")),
      unseen: /[^\P{Cc}\t\n]|[\p{Cs}\u202e]/u.test(document.body.textContent + document.title),
      failures: [...document.querySelectorAll("[role=alert]")].map((alert) => alert.textContent),
    }));
    expect(found, view).toEqual({ elements: 0, links: [], unseen: false, failures: [] });
    if (!view.includes("demo")) expect(await page.locator("body").textContent(), view).toContain(markup);
  });
  await page.goto(`${viewer.server.url}/#/sessions/x?event=last`);
  await texts(page.locator(".selected .markdown")).toEqual([
    expect.stringContaining("\\u0000\\u001b[31m\\u202e\\ud83d"),
  ]);
  expect(connections).toBe(0);
});

test("emphasis nested thousands deep is still drawn", async () => {
  const content = `${"*".repeat(11_000)}core${"*".repeat(11_000)}`;
  await viewer.server.api.append("deep", { type: "agent.message", data: { content } });
  const page = await viewer.visit("/sessions/deep", { key: viewer.server.adminKey });
  await button(page, /Show more/).click();
  await texts(page.locator(".markdown")).toEqual([expect.stringMatching(/^\*{10000,}core\*{10000,}$/)]);
});

test("the policy would stop markup, script and requests even if the page let them in", async () => {
  const page = await viewer.visit("/");
  await button(page, "Sign in").waitFor();
  page.removeAllListeners("console");
  const outcome = await page.evaluate(async (url) => {
    const fails = (action) =>
      Promise.resolve()
        .then(action)
        .then(
          () => false,
          () => true,
        );
    return {
      markup: await fails(() => document.body.insertAdjacentHTML("beforeend", "<b></b>")),
      script: await fails(() => Object.assign(document.createElement("script"), { text: "1" })),
      fetch: await fails(() => fetch(url, { mode: "no-cors" })),
      image: await fails(() => Object.assign(new Image(), { src: url }).decode()),
    };
  }, `http://127.0.0.1:${otherHost.address().port}`);
  expect(outcome).toEqual({ markup: true, script: true, fetch: true, image: true });
  expect(connections).toBe(0);
});

test.each([
  ["light", { width: 1280, height: 800 }],
  ["dark", phone],
])(
  "in the %s theme at %o, axe finds nothing serious and nothing runs off the side",
  async (colorScheme, viewport) => {
    const page = await viewer.visit("/", { colorScheme, viewport, key: "traj_wrong" });
    await page.getByRole("alert").waitFor();
    expect(await seriousFindings(page)).toEqual([]);
    await page.getByLabel("Key", { exact: true }).fill(viewer.server.adminKey);
    await page.keyboard.press("Enter");
    await gone(page.locator(".sign-in"));
    await tour(page, async (view) => {
      expect.soft(await seriousFindings(page), view).toEqual([]);
      const wider = await page
        .locator("html, main, .tab-page, .inspector, dialog")
        .evaluateAll((boxes) =>
          boxes.filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.tagName),
        );
      expect.soft(wider, view).toEqual([]);
    });
  },
  300_000,
);

test("the theme follows the system until someone chooses", async () => {
  const page = await viewer.visit("/", { colorScheme: "dark", key: viewer.server.adminKey });
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  expect(await isDark()).toBe(true);
  await button(page, "Switch between light and dark").click();
  await page.reload();
  await expect.poll(isDark).toBe(false);
});
