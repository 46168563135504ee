import type { Page } from "playwright-core";
import { expect } from "vitest";
import { onScreen } from "./visit.ts";

/** Every row of the list, gathered while scrolling from its start to its end. */
async function allRows(page: Page) {
  const rows = new Map<number, { seqs: number[]; kind: string; marks: string[] }>();
  const spacerAbove = () =>
    page.locator(".scroller").evaluate((list) => {
      list.scrollTo(0, 0);
      return list.querySelector(".spacer").offsetHeight;
    });
  await expect.poll(spacerAbove).toBe(0);
  for (let ended = false; !ended; ) {
    await page.locator(".floating .loading").waitFor({ state: "detached" });
    const seen = await page.locator(".scroller").evaluate(async (list) => {
      const found = [...list.querySelectorAll(".step")].map((step) => ({
        seqs: step.dataset.seqs.split(" ").map(Number),
        kind: step.querySelector(".kind").textContent,
        marks: [...step.querySelectorAll(".marks .badge")].map((mark) => mark.textContent),
      }));
      const ended = list.querySelector(".steps + .spacer").offsetHeight === 0;
      if (!ended) list.querySelector(".step:last-child").scrollIntoView({ block: "end" });
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      return { found, ended };
    });
    // A row at a page's edge is seen again once its call has joined it.
    for (const row of seen.found) {
      if (row.seqs.every((seq) => rows.get(seq)?.seqs.length > row.seqs.length)) continue;
      for (const seq of row.seqs) rows.set(seq, row);
    }
    ended = seen.ended;
  }
  return [...new Set(rows.values())];
}

/** Opens a session, and checks that it starts at its first prompt, has no bookkeeping, and counts as its report does. */
export async function expectStory(page: Page, url: string, sessionId: string) {
  const get = async (path: string) => (await fetch(`${url}/v1/sessions/${sessionId}${path}`)).json();
  const [report, { events, nextCursor }] = await Promise.all([get("/report"), get("/events?limit=1000")]);
  expect(nextCursor).toBeNull();
  await page.goto(`${url}/#/sessions/${sessionId}`);
  await page.locator(".session-header code", { hasText: sessionId }).waitFor();
  await page.locator(".step").first().waitFor();

  const prompt = events.find(({ type }) => type === "user.message");
  if (prompt) {
    const body = page.locator(`[data-seq="${prompt.seq}"] > .body`);
    await onScreen(body).toBe(true);
  }
  const shown = async () => (await page.locator(".findings > *").allTextContents()).join(", ");
  const { user_messages, tool_calls, tool_failures, approvals_denied, files_modified } = report;
  const words = {
    prompt: user_messages,
    call: tool_calls,
    failed: tool_failures,
    denied: approvals_denied,
    file: files_modified.length,
  };
  for (const [word, count] of Object.entries(words)) {
    const stated = async () => Number(new RegExp(`(\\d+) ${word}`).exec(await shown())?.[1] ?? 0);
    await expect.poll(stated, { message: `${word} in ${sessionId}` }).toBe(count);
  }

  const rows = (await allRows(page)).map((row) => ({
    ...row,
    events: row.seqs.map((seq) => events[seq - 1]),
  }));
  // A row that has nothing better to say is headed by the source record's own name.
  const recordNames = events.filter(({ type }) => type === "custom").map(({ data }) => data.name);
  const noise = new Set([...recordNames, "Custom", "Session started", "Settings changed"]);
  expect(
    rows.filter(({ kind }) => noise.has(kind)).map(({ kind }) => kind),
    sessionId,
  ).toEqual([]);
  const own = rows.filter(({ marks }) => !marks.includes("Inherited"));
  // The report leaves out calls that a tool made, and counts one that the rules saw even if the agent's log lacks it.
  const counted = own.filter(
    (row) =>
      !row.events.some(({ data }) => data.name === "nested_call") ||
      row.events.some(({ type }) => type === "tool.call"),
  );
  const having = (test) => counted.filter((row) => row.events.some(test)).length;
  expect(
    {
      user_messages: having(({ type }) => type === "user.message"),
      tool_calls: having(({ type, data }) => type === "tool.call" || (type === "custom" && data.guard)),
      tool_failures: counted.filter(({ marks }) => marks.includes("Failed")).length,
      approvals_denied: own.filter(({ marks }) => marks.includes("Denied")).length,
    },
    sessionId,
  ).toEqual({ user_messages, tool_calls, tool_failures, approvals_denied });
}
