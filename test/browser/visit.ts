import { readFile } from "node:fs/promises";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { startTestServer, type TestServer, type TestServerOptions } from "../support/server.ts";
import { launchChromium } from "./chromium.ts";

export const phone = { width: 375, height: 720 };

/** A server and a browser for one file. A test fails if its page threw, or broke the security policy. */
export function useViewer(options: TestServerOptions | (() => Promise<TestServerOptions>) = {}) {
  let browser: Browser;
  const faults: string[] = [];
  const viewer = {
    server: undefined as TestServer,
    async visit(path: string, { key, ...context }: BrowserContextOptions & { key?: string } = {}) {
      const page = await (
        await browser.newContext({ viewport: { width: 1280, height: 800 }, ...context })
      ).newPage();
      page.setDefaultTimeout(60_000);
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on("dialog", (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
      page.on(
        "console",
        (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
      );
      await page.goto(`${viewer.server.url}/#${path}`);
      if (key) await signIn(page, key);
      return page;
    },
  };
  beforeAll(async () => {
    viewer.server = await startTestServer(typeof options === "function" ? await options() : options);
    browser = await launchChromium();
  });
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    expect(faults.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    await viewer.server?.close();
  });
  return viewer;
}

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });

/**
 * Clicks a button for what cannot be taken back, until it takes the click. Such a button refuses one that comes just
 * after it has moved, and only says so up to a tenth of a second later, so waiting for it to be enabled is not enough.
 */
export async function insist(control: Locator) {
  const element = await control.elementHandle();
  const clicks = await element.evaluateHandle((target) => {
    const seen = [];
    addEventListener("click", (event) => event.composedPath().includes(target) && seen.push(event), true);
    return seen;
  });
  do await control.click();
  while (!(await clicks.evaluate((seen) => seen.some((event) => !event.defaultPrevented))));
}

export const row = (page: Page, text: string | RegExp) => page.locator(".step", { hasText: text });

export const texts = (locator: Locator) => expect.poll(() => locator.allTextContents());

export const gone = (locator: Locator) => locator.waitFor({ state: "detached" });

export const queryOf = (page: Page) => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));

export async function signIn(page: Page, key: string) {
  await page.getByLabel("Key", { exact: true }).fill(key);
  await button(page, "Sign in").click();
}

export async function downloaded(page: Page, control: Locator) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return { name: download.suggestedFilename(), text: await readFile(await download.path(), "utf8") };
}

/** Whether the middle of an element's first line is what one sees at that place. */
export function onScreen(locator: Locator) {
  return expect.poll(() =>
    locator.evaluate((element) => {
      const { left, top, width } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + width / 2, top + 10));
    }),
  );
}

export async function seriousFindings(page: Page) {
  // Through the debugger, since the page's policy admits no other script.
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    globalThis.axe.run({ preload: false, resultTypes: ["violations"] }),
  );
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary}`),
    );
}

export const call = (id: string, tool: string, params: unknown) => ({
  id,
  type: "tool.call",
  data: { tool, params },
});

export const result = (toolCallId: string, value: unknown, more = {}) => ({
  id: `${toolCallId}-result`,
  type: "tool.result",
  data: { toolCallId, status: "success", result: value, ...more },
});

export const request = (id: string, data: object) => ({ id, type: "tool.approval.requested", data });

export const created = (title: string, more = {}) => ({ type: "session.created", data: { title, ...more } });
