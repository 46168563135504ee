import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { resolveConfig } from "@trajectory/core/config";
import { type LocalServer, startServer } from "@trajectory/local";
import type { Browser, Page } from "playwright-core";
import { launchChromium } from "../test/browser/chromium.ts";

export interface ViewerFigures {
  /** Medians, from opening the link to the frame after the first rows are there. */
  firstRowsSmallMs: number;
  firstRowsLargeMs: number;
  /** The most nodes in the document while scrolling through the large session and jumping about in it. */
  domNodesMax: number;
  /** The longest that the page was unresponsive while 4 MB events, of text and of JSON, were shown, inspected and unfolded. */
  largeEventStallMs: number;
  scriptGzipBytes: number;
}

export interface ViewerMark {
  name: string;
  value: number;
  limit: number;
  met: boolean;
}

const smallEvents = 100;
const largeEvents = 100_000;
const rounds = 9;
const viewerFolder = resolve("dist/viewer");
const assets = join(viewerFolder, "assets");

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

async function firstRowsMs(page: Page, url: string): Promise<number> {
  await page.addInitScript(`globalThis.firstRows = new Promise((found) => {
    new MutationObserver(() => document.querySelector(".step") && found()).observe(document, { childList: true, subtree: true });
  }).then(() => ${nextFrame}).then(() => performance.now())`);
  await page.goto(url, { waitUntil: "commit" });
  return page.evaluate<number>("firstRows");
}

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

const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

async function measure(server: LocalServer, browser: Browser): Promise<ViewerFigures> {
  const link = (id: string): string => `${server.url}/#/sessions/${id}`;
  const [small, large]: [number[], number[]] = [[], []];
  // The two alternate, so that a busy moment slows both alike.
  for (let round = 0; round < rounds; round++) {
    small.push(await onPage(browser, (page) => firstRowsMs(page, link("small"))));
    large.push(await onPage(browser, (page) => firstRowsMs(page, link("large"))));
  }
  return {
    firstRowsSmallMs: median(small),
    firstRowsLargeMs: median(large),
    domNodesMax: await onPage(browser, (page) => domNodesMax(page, link("large"))),
    largeEventStallMs: await onPage(browser, (page) => stallMs(page, link("heavy"))),
    scriptGzipBytes: await scriptGzipBytes(),
  };
}

/** Measures the built viewer in Chromium, against a local server of its own. */
export async function measureViewer(): Promise<ViewerFigures> {
  const browser = await launchChromium();
  const data = await mkdtemp(join(tmpdir(), "trajectory-bench-"));
  // Long polls that outlive the server log an error. A request that matters fails the measurement itself.
  const telemetry = { info: () => undefined, error: () => undefined, alarm: console.error };
  const config = resolveConfig({});
  const server = await startServer({
    data,
    port: 0,
    auth: false,
    timers: false,
    config,
    telemetry,
    viewerFolder,
  });
  try {
    await fill(server, "small", smallEvents);
    await fill(server, "large", largeEvents);
    const content = "Some **bold** words, `code` and 漢字. ".repeat(99_000);
    const result = Array.from({ length: 130_000 }, (_, line) => ({ line, tags: ["a"] }));
    await append(server, "heavy", [{ type: "agent.message", data: { content } }]);
    await append(server, "heavy", [{ type: "tool.result", data: { status: "error", result } }]);
    return await measure(server, browser);
  } finally {
    await browser.close();
    await server.close();
    await rm(data, { recursive: true, force: true });
  }
}

export function viewerMarks(figures: ViewerFigures): ViewerMark[] {
  const marks: [string, number, number][] = [
    [
      "First rows of 100,000 events, as a multiple of 100 events'",
      figures.firstRowsLargeMs / figures.firstRowsSmallMs,
      1.5,
    ],
    ["Most DOM nodes while scrolling 100,000 events", figures.domNodesMax, 10_000],
    ["Longest stall with a 4 MB event, ms", figures.largeEventStallMs, 500],
    ["Script, gzipped, bytes", figures.scriptGzipBytes, 150_000],
  ];
  return marks.map(([name, value, limit]) => ({ name, value, limit, met: value <= limit }));
}
