import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { LocalServer } from "@trajectory/local";
import type { Browser, Page } from "playwright-core";
import { launchChromium } from "../../test/browser/chromium.ts";
import { type Figure, race, rounded, type Section } from "../figures.ts";
import { withServer } from "../server.ts";

const smallEvents = 100;
const largeEvents = 100_000;
const rounds = 9;
const assets = "dist/viewer/assets";

/** A turn of ten events: a question, an answer, and four calls with their results. */
function eventAt(index: number): object {
  const id = `e${index}`;
  const text = `Step ${index}: the **total** is rounded in \`invoice.ts\`, once for each line.\n`;
  if (index % 10 < 2)
    return { id, type: index % 10 ? "agent.message" : "user.message", data: { content: text } };
  if (index % 2 === 0)
    return { id, type: "tool.call", data: { tool: "read", params: { path: `src/${index}.ts` } } };
  return {
    id,
    type: "tool.result",
    data: { toolCallId: `e${index - 1}`, status: "success", result: text.repeat(12) },
  };
}

async function append({ url }: LocalServer, id: string, events: object[]): Promise<void> {
  const request = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(events),
  };
  const response = await fetch(`${url}/v1/sessions/${id}/events`, request);
  const text = await response.text();
  if (!response.ok) throw new Error(`The append to ${id} failed: ${text}`);
}

async function fill(server: LocalServer, id: string, count: number): Promise<void> {
  // The server adds the first event, `session.created`.
  for (let first = 0; first < count - 1; first += 1000) {
    const length = Math.min(1000, count - 1 - first);
    await append(
      server,
      id,
      Array.from({ length }, (_, index) => eventAt(first + index)),
    );
  }
}

async function onPage<T>(browser: Browser, use: (page: Page) => Promise<T>): Promise<T> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  try {
    return await use(page);
  } finally {
    await page.close();
  }
}

// Code that runs in the page is passed as text, which no compiler adds its helpers to.
const nextFrame = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";

/** From opening the link to the frame after the first rows are there. */
async function firstRowsMs(page: Page, url: string): Promise<number> {
  await page.addInitScript(`globalThis.firstRows = new Promise((found) => {
    new MutationObserver(() => document.querySelector(".step") && found()).observe(document, { childList: true, subtree: true });
  }).then(() => ${nextFrame}).then(() => performance.now())`);
  await page.goto(url, { waitUntil: "commit" });
  return page.evaluate<number>("firstRows");
}

/** The most nodes in the document while scrolling through the large session and jumping about in it. */
async function domNodesMax(page: Page, url: string): Promise<number> {
  const countNodes = `{
    const walker = document.createTreeWalker(document);
    let count = 0;
    while (walker.nextNode()) count++;
    count;
  }`;
  await page.goto(url);
  await page.waitForSelector(".step");
  let most = 0;
  for (const fraction of [0, 0.5, 0.98]) {
    await page
      .locator(".scroller")
      .evaluate((list, to) => list.scrollTo(0, to * list.scrollHeight), fraction);
    const near = (seq: number): boolean =>
      Math.abs(Number(document.querySelector<HTMLElement>(".step")?.dataset.seq) - seq) < 1000;
    await page.waitForFunction(near, fraction * largeEvents);
    for (let turn = 0; turn < 50; turn++) {
      await page.evaluate(`document.querySelector(".scroller").scrollBy(0, 600), ${nextFrame}`);
      await page.locator(".floating .loading").waitFor({ state: "detached" });
      most = Math.max(most, await page.evaluate<number>(countNodes));
    }
  }
  return most;
}

/** The longest that the page is unresponsive while 4 MB events, of text and of JSON, are shown, inspected and unfolded. */
async function stallMs(page: Page, url: string): Promise<number> {
  await page.addInitScript(`globalThis.longest = 0;
    new PerformanceObserver((tasks) => {
      for (const { duration } of tasks.getEntries()) longest = Math.max(longest, duration);
    }).observe({ type: "longtask" })`);
  await page.goto(url);
  for (const step of [".step.agent", ".step.bad"]) {
    await page.locator(`${step} .head`).click();
    for (const part of [step, ".inspector"]) await page.locator(`${part} .more`).first().click();
  }
  await page.evaluate(nextFrame);
  return page.evaluate<number>(`${nextFrame}.then(() => longest)`);
}

async function scriptGzipBytes(): Promise<number> {
  const scripts = (await readdir(assets)).filter((name) => name.endsWith(".js"));
  const sizes = await Promise.all(
    scripts.map(async (name) => gzipSync(await readFile(join(assets, name))).length),
  );
  return sizes.reduce((sum, bytes) => sum + bytes, 0);
}

async function measure(server: LocalServer, browser: Browser): Promise<Figure[]> {
  const on = (id: string, use: (page: Page, url: string) => Promise<number>): Promise<number> =>
    onPage(browser, (page) => use(page, `${server.url}/#/sessions/${id}`));
  const ms = await race(rounds, {
    small: () => on("small", firstRowsMs),
    large: () => on("large", firstRowsMs),
  });
  return [
    {
      measure: "The viewer's first rows, at 100,000 events against 100",
      value: ms.large / ms.small,
      unit: "×",
      mark: { atMost: 1.5 },
      detail: `${rounded(ms.large)} ms against ${rounded(ms.small)} ms`,
    },
    {
      measure: "Most DOM nodes while scrolling 100,000 events",
      value: await on("large", domNodesMax),
      unit: "",
      mark: { atMost: 10_000 },
    },
    {
      measure: "Longest stall with a 4 MB event",
      value: await on("heavy", stallMs),
      unit: " ms",
      mark: { atMost: 500 },
    },
    {
      measure: "The viewer's script, gzipped",
      value: await scriptGzipBytes(),
      unit: " bytes",
      mark: { atMost: 150_000 },
    },
  ];
}

/** The built viewer in Chromium. Its sizes are fixed, whatever the scale. */
export const viewer: Section = () =>
  withServer({}, async (server) => {
    await fill(server, "small", smallEvents);
    await fill(server, "large", largeEvents);
    const content = "Some **bold** words, `code` and 漢字. ".repeat(99_000);
    const result = Array.from({ length: 130_000 }, (_, line) => ({ line, tags: ["a"] }));
    await append(server, "heavy", [{ type: "agent.message", data: { content } }]);
    await append(server, "heavy", [{ type: "tool.result", data: { status: "error", result } }]);
    const browser = await launchChromium();
    return measure(server, browser).finally(() => browser.close());
  });
