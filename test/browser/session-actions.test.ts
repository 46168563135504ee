import { exec } from "node:child_process";
import { statSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { message, messages } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import {
  button,
  call,
  created,
  insist,
  request,
  result,
  seriousFindings,
  texts,
  useViewer,
} from "./visit.ts";

const viewer = useViewer();

async function choose(page, action: string) {
  await button(page.getByLabel("Inspector", { exact: true }), action).click();
  return page.getByRole("dialog");
}

/** The server gets the next such request, and the page never gets its answer. */
const loseAnswer = (page, url: string) =>
  page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });

const restoresOf = (id: string) => viewer.server.api.events(id, "type=session.restored");

test("a restore sets aside no more than its preview, and happens once", async () => {
  const { api } = viewer.server;
  await api.append("r", messages("m", 2));
  const page = await viewer.visit("/sessions/r?event=m1");
  const dialog = await choose(page, "Restore to here");
  await dialog.getByText("1 event will be set aside").waitFor();
  await api.append("r", message("late"));
  await insist(button(dialog, "Restore"));
  await dialog.getByText("Nothing was restored, because new events arrived").waitFor();
  await dialog.getByText("2 events will be set aside").waitFor();
  expect(await restoresOf("r")).toEqual([]);

  await loseAnswer(page, "**/restore");
  await insist(button(dialog, "Restore"));
  await dialog.getByText("cannot be reached").waitFor();
  await insist(button(dialog, "Restore"));
  await page.getByText("Restored to #2").waitFor();
  await (await choose(page, "Restore to here")).getByText("already restored to here").waitFor();
  expect(await restoresOf("r")).toHaveLength(1);
});

test("a restore's preview quotes the story, and counts the bookkeeping", async () => {
  const usage = Array.from({ length: 8 }, () => ({
    type: "custom",
    data: { name: "token_count", record: {} },
  }));
  await viewer.server.api.append("noisy", [message("kept"), ...usage, message("dropped")]);
  const dialog = await choose(await viewer.visit("/sessions/noisy?event=kept"), "Restore to here");
  await texts(dialog.locator(".event-lines li")).toEqual([
    expect.stringContaining("kept"),
    expect.stringContaining("dropped"),
    "and 8 more",
  ]);
});

test("a fork happens once, and ends with a command that runs as printed", async () => {
  const { api, data } = viewer.server;
  await api.append("f", [created("Forked once", { config: { agent: "codex", cwd: data } }), message("m")]);
  const page = await viewer.visit("/sessions/f?event=m");
  await loseAnswer(page, "**/fork");
  await button(await choose(page, "Fork from here"), "Fork").click();
  await page.getByText("cannot be reached").waitFor();
  await button(page, "Cancel").click();
  await button(await choose(page, "Fork from here"), "Fork").click();
  const command = await page.getByRole("dialog", { name: "Forked" }).locator("pre").textContent();
  const forks = await api.all("/v1/sessions?parent=f", "sessions");
  expect(forks).toHaveLength(1);
  expect(command).toContain(`session resume ${forks[0].id} --agent codex`);
  const env = {
    PATH: process.env.PATH,
    HOME: data,
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  const builtAt = () => statSync("dist/viewer/index.html").mtimeMs;
  const before = builtAt();
  expect((await promisify(exec)(command, { env })).stdout).toMatch(/codex .*resume/);
  expect(builtAt(), "the checkout was built again").toBe(before);
});

test("a fork is compared with its parent by their active lines", async () => {
  const { api } = viewer.server;
  await api.append("p", messages("m", 3));
  await api.post("/v1/sessions/p/fork", { afterEvent: "m2", id: "p-fork" });
  await api.append("p-fork", message("dropped"));
  await api.post("/v1/sessions/p-fork/restore", { toEvent: "m2" });
  await api.append("p-fork", message("kept"));
  const page = await viewer.visit("/sessions/p-fork/compare");
  const said = (side: string) =>
    expect.poll(async () =>
      (
        await page
          .getByLabel(`${side}'s steps`)
          .locator(".step", { hasText: "User" })
          .locator(".body")
          .allTextContents()
      ).join(" "),
    );
  await said("Fork").toMatch(/^kept\D*$/);
  await said("Parent").toMatch(/^m3\D*$/);

  await api.post("/v1/sessions/p/restore", { toEvent: "m1" });
  await api.append("p", message("m4"));
  await page.getByText("the same first 2 events").waitFor();
  await said("Parent").toMatch(/^m4\D*$/);
  await said("Fork").toMatch(/^m2\D*kept\D*$/);
});

test("Compare parts two lines where `session diff` does, and takes no erased events for the same", async () => {
  const { api, url, data } = viewer.server;
  await api.append("same", message("start"));
  await api.post("/v1/sessions/same/fork", { afterEvent: "start", id: "same-fork" });
  for (const id of ["same", "same-fork"]) {
    await api.append(id, [call(`${id}-c`, "bash", { command: "ls" }), result(`${id}-c`, "a.txt")]);
    await api.append(id, message("own", `only in ${id}`));
  }
  const sessions = ["same", "same-fork"].map((sessionId) => ({ sessionId, eventIds: ["own"] }));
  await api.post("/v1/erasures", { sessions, reason: "Asked" });
  const { stdout } = await runCommand(["session", "diff", "same", "same-fork", "--json"], {
    env: { HOME: data, TRAJECTORY_URL: url },
  });
  const { a, b } = JSON.parse(stdout);
  expect([a.firstSteps[0].id, b.firstSteps[0].id]).toEqual(["own", "own"]);
  const page = await viewer.visit("/sessions/same-fork/compare");
  await page.getByText("They then take the same steps").waitFor();
  const firstSeq = (side: string) =>
    page.getByLabel(`${side}'s steps`).locator(".step").first().getAttribute("data-seq").then(Number);
  expect([await firstSeq("Parent"), await firstSeq("Fork")]).toEqual([
    a.firstSteps[0].seq,
    b.firstSteps[0].seq,
  ]);
});

test("the message box says whether an agent listens, and records a message once", async () => {
  const { api } = viewer.server;
  await api.append("talk", message("m"));
  const page = await viewer.visit("/sessions/talk");
  await page.getByLabel("Message to the agent").fill("Try *again*");
  await page.getByText("No agent is known to be listening").waitFor();
  await page.getByLabel("Agent", { exact: true }).selectOption("codex");
  await page.getByText("session resume talk --agent codex").waitFor();
  expect(await seriousFindings(page)).toEqual([]);

  await api.send("PUT", "/v1/sessions/talk/listener", { holder: "h", agent: "dsh" });
  await loseAnswer(page, "**/talk/events");
  await button(page, "Send").click();
  await page.getByText("cannot be reached").waitFor();
  await button(page, "Send").click();
  await page.getByText("dsh is listening, as local.").waitFor();
  const sent = await api.events("talk", "type=user.message");
  expect(sent.map(({ data }) => data.content)).toEqual(["m", "Try *again*"]);
});

test("an admin erases an event after a preview, and the page drops what it had of it", async () => {
  const { api } = viewer.server;
  await api.append("e", [message("secret", "card 4711-0815"), message("after")]);
  await api.post("/v1/sessions/e/fork", { afterEvent: "after", id: "e-fork" });
  const page = await viewer.visit("/sessions/e?event=secret");
  const dialog = await choose(page, "Erase");
  await dialog.getByText("1 event from 2 sessions").waitFor();
  await dialog.getByText("4711-0815").waitFor();
  await dialog.getByLabel("Reason").fill("A customer asked");
  await insist(button(dialog, "Erase for good"));
  await dialog.getByText("Gone since").waitFor();
  await expect.poll(() => page.content()).not.toContain("4711-0815");
  await button(dialog, "Close").click();
  await (await choose(page, "Erasure status")).getByText("A customer asked").waitFor();
});

test("a legal hold is named before an erasure, and an erased request can only be denied", async () => {
  const { api } = viewer.server;
  await api.append("held", request("r", { tool: "bash", params: { command: "echo 4711" }, live: true }));
  await api.send("PUT", "/v1/sessions/held/hold", { reason: "A lawsuit" });
  const page = await viewer.visit("/sessions/held?event=r");
  const dialog = await choose(page, "Erase");
  await dialog.getByText("until the legal hold on held is lifted").waitFor();
  expect(await button(dialog, "Erase for good").isDisabled()).toBe(true);

  await api.send("DELETE", "/v1/sessions/held/hold");
  await page.goto(`${viewer.server.url}/#/approvals`);
  await page.locator(".request").getByText("echo 4711").waitFor();
  await api.post("/v1/erasures", { sessions: [{ sessionId: "held", eventIds: ["r"] }], reason: "Asked" });
  await page.getByText("it can only be denied").waitFor();
  expect(await page.content()).not.toContain("echo 4711");
  await texts(page.locator(".decide button:disabled")).toEqual(["Allow"]);
});

test("what someone else erases leaves an open dialog and a decided card", async () => {
  const { api } = viewer.server;
  const erase = (...eventIds: string[]) =>
    api.post("/v1/erasures", { sessions: [{ sessionId: "stale", eventIds }], reason: "Asked" });
  await api.append("stale", [
    { id: "title", ...created("About 2604") },
    message("chosen", "chosen 9931"),
    message("later", "later 9931"),
    request("r", { tool: "bash", params: { command: "echo 2604" } }),
  ]);
  const page = await viewer.visit("/sessions/stale?event=chosen");
  const dialog = await choose(page, "Restore to here");
  await dialog.getByText("later 9931").waitFor();
  await erase("chosen", "later");
  await expect.poll(() => page.content()).not.toContain(" 9931");
  await texts(dialog.getByText("Erased, so not known")).toHaveLength(2);

  await page.goto(`${viewer.server.url}/#/approvals`);
  await page.locator(".request").getByText("echo 2604").waitFor();
  await api.post("/v1/sessions/stale/approvals/r", { decision: "denied" });
  await page.getByText("No longer waiting").waitFor();
  await erase("title", "r");
  // A return to the tab makes the next poll due at once.
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await expect.poll(() => page.content()).not.toContain(" 2604");
});
