import { beforeAll, expect, test } from "vitest";
import { message, messages } from "../support/api.ts";
import { button, call, gone, onScreen, result, row, texts, useViewer } from "./visit.ts";

const viewer = useViewer();
const count = 6000;

/** Seq 2 is a call whose result is the last event but one. From seq 4, each even seq is a call and the next its result. */
function eventAt(seq: number) {
  if (seq === 2) return call("slow", "bash", { command: "make world" });
  if (seq === 3) return message("first", "The beginning");
  if (seq === count) return result("slow", "built", { duration_ms: 90_000 });
  if (seq === count + 1) return message("last", "The end");
  return seq % 2 === 0
    ? call(`c${seq}`, "read", { path: `file-${seq}.ts` })
    : result(`c${seq - 1}`, `text ${seq}.`);
}

beforeAll(async () => {
  for (let first = 2; first <= count; first += 1000) {
    await viewer.server.api.append(
      "long",
      Array.from({ length: 1000 }, (_, i) => eventAt(first + i)),
    );
  }
});

const seqsOn = (page) =>
  page.locator(".step").evaluateAll((rows) => rows.map((step) => Number(step.dataset.seq)));
const position = async (page) =>
  Number(await page.getByRole("slider", { name: "Timeline", exact: true }).getAttribute("aria-valuenow"));

test("scrolling either way shows every step once, joined across pages, in a bounded list", async () => {
  const page = await viewer.visit("/sessions/long");
  await row(page, "The beginning").waitFor();
  const seen = new Set<number>();
  const scroll = async (by: number, done: (seq: number) => boolean) => {
    for (let turns = 0; turns < 300 && !done(await position(page)); turns++) {
      const before = await position(page);
      await page.locator(".scroller").evaluate((list, px) => list.scrollBy(0, px), by);
      await expect.poll(() => position(page), { interval: 10 }).not.toBe(before);
      await gone(page.locator(".floating .loading"));
      // 600 px is 18 rows of two events, so a page that comes or goes has not moved the screen.
      expect(Math.abs((await position(page)) - before)).toBeLessThan(42);
      const seqs = await seqsOn(page);
      expect(seqs.length).toBeLessThan(200);
      expect(seqs).toEqual([...new Set(seqs)].sort((a, b) => a - b));
      for (const seq of seqs) seen.add(seq);
      // Only the very first row can be a result whose call is outside the window.
      expect(seqs.slice(1).filter((seq) => seq > 3 && seq % 2 === 1)).toEqual([]);
    }
  };
  await scroll(600, (seq) => seq > 900);
  expect(Array.from({ length: 450 }, (_, i) => 2 * i + 2).filter((seq) => !seen.has(seq))).toEqual([]);
  expect((await seqsOn(page))[0]).toBeGreaterThan(500);
  await scroll(-600, (seq) => seq === 2);
  await onScreen(row(page, "The beginning")).toBe(true);
});

test("a call finds a result that is thousands of events later", async () => {
  const page = await viewer.visit("/sessions/long");
  await texts(row(page, "make world").locator(".marks")).toEqual(["1 min 30 s"]);
});

test("the scroll bar spans the whole session", async () => {
  const page = await viewer.visit("/sessions/long");
  await row(page, "The beginning").waitFor();
  await page.locator(".scroller").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
  await expect.poll(() => position(page)).toBeGreaterThan(2800);
  expect(await position(page)).toBeLessThan(3200);
  await page.locator(".scroller").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await onScreen(row(page, "The end")).toBe(true);
});

test("a link opens at its event, and a search reaches what is not loaded", async () => {
  const page = await viewer.visit("/sessions/long?event=c4000-result");
  await texts(page.locator(".selected .summary")).toEqual(["file-4000.ts"]);
  await onScreen(page.locator(".selected")).toBe(true);
  await page.getByLabel("Search this session").fill("text 5555.");
  await texts(page.locator(".summary")).toEqual(["file-5554.ts"]);
  await page.locator(".head").click();
  await page.getByText("#5,555 c5554-result").waitFor();
  await page.getByLabel("Search this session").fill("");
  await row(page, "file-5556.ts").waitFor();
  await onScreen(page.locator(".selected")).toBe(true);
});

test("the timeline goes to a click, zooms to a drag and moves", async () => {
  const page = await viewer.visit("/sessions/long");
  await row(page, "The beginning").waitFor();
  const { x, y, width } = await page.locator(".track").boundingBox();
  const axis = async () =>
    (await page.locator(".timeline .axis b").allTextContents()).map((text) =>
      Number(text.replace(/\D/g, "")),
    );
  await page.mouse.click(x + width * 0.75, y + 20);
  await expect.poll(async () => Math.round((await position(page)) / 100)).toBe(45);

  await page.getByText("Sampled").waitFor();
  await page.mouse.move(x + width * 0.2, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.3, y + 20);
  await page.mouse.up();
  await gone(page.getByText("Sampled"));
  expect((await axis()).map((seq) => Math.round(seq / 50) * 50)).toEqual([1200, 1350, 1500, 1650, 1800]);
  await expect
    .poll(
      async () => (await page.locator(".track .tool:not(.faint)").getAttribute("d")).split("M").length - 1,
    )
    .toBe(250);

  await page.getByLabel("Move the timeline").fill("3000");
  await expect.poll(async () => (await axis())[0]).toBe(3000);
  await page.mouse.wheel(0, -100);
  await expect.poll(async () => (await axis())[4]).toBeLessThan(3550);
  await button(page, "Show the whole session").click();
  await expect.poll(async () => (await axis())[4]).toBe(count + 1);
});

test("following keeps the newest event in view, and pauses when one scrolls up", async () => {
  const { api } = viewer.server;
  await api.append("live", messages("old-", 300));
  const page = await viewer.visit("/sessions/live");
  await button(page, "Follow live").click();
  await onScreen(row(page, "old-300")).toBe(true);
  await api.append("live", messages("burst-", 500));
  await onScreen(row(page, "burst-500")).toBe(true);

  await page.locator(".scroller").hover();
  await page.mouse.wheel(0, -400);
  await button(page, "Paused: resume").waitFor();
  await api.append("live", messages("missed-", 3));
  await button(page, "3 new events: resume").waitFor();
  await onScreen(row(page, "missed-3")).toBe(false);
  await button(page, "3 new events: resume").click();
  await onScreen(row(page, "missed-3")).toBe(true);
  await api.append("live", message("newest"));
  await onScreen(row(page, "newest")).toBe(true);
});

test("a 4 MB event puts only a little text on the page, and is still searched to its end", async () => {
  await viewer.server.api.append("huge", message("big", `${"漢 *a* ".repeat(495_000)}needle`));
  const page = await viewer.visit("/sessions/huge?event=big&q=needle");
  await texts(page.locator("mark")).toEqual(["needle", "needle"]);
  expect((await page.locator("body").textContent()).length).toBeLessThan(20_000);
});
