import { execFile } from "node:child_process";
import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, vi } from "vitest";
import { launchChromium } from "../browser/chromium.ts";
import { expectStory } from "../browser/story-check.ts";
import { runCommand, spawnCommand, spawnServer } from "../support/command.ts";
import { type Message, messagesOf } from "./messages.ts";
import { type Script, type ScriptedModel, startModel } from "./scripted-model.ts";

export const modulesFolder = join(import.meta.dirname, "node_modules");

export function demandIsolation() {
  if (Object.keys(networkInterfaces()).join() !== "lo")
    throw new Error("Real agents run only where there is no network. Start them with test/agents/run.");
}

/** The built service, a home folder and a project folder, for the tests of one file. */
export function agentScene(config?: object) {
  demandIsolation();
  let root: string;
  let server: Awaited<ReturnType<typeof spawnServer>>;
  const models: ScriptedModel[] = [];
  const scene = {
    url: "",
    home: "",
    project: "",

    /** A scripted model, which lasts until the file's tests end. */
    async model(script: Script) {
      const model = await startModel(script);
      models.push(model);
      return model;
    },

    /** Runs a program in the project folder with only these variables, and throws unless it exits with 0. */
    run(program: string, args: string[], env: Record<string, string> = {}) {
      const running = promisify(execFile)(program, args, {
        cwd: scene.project,
        env: { PATH: process.env.PATH, LANG: "C.UTF-8", HOME: scene.home, DO_NOT_TRACK: "1", ...env },
        timeout: 150_000,
      });
      running.child.stdin?.end();
      return running;
    },

    /** What the built command prints. It must succeed. */
    async trajectory(...args: string[]) {
      const env = { HOME: scene.home, TRAJECTORY_URL: scene.url };
      const { code, stdout, stderr } = await runCommand(args, { env, cwd: scene.project });
      expect(code, stderr).toBe(0);
      return stdout;
    },

    /** Does `work` while the `watch` command that `trajectory setup AGENT` prints is running. */
    async watching(agent: string, work: () => Promise<void>) {
      const printed = (await scene.trajectory("setup", agent)).trim().split(" ");
      const args = printed.slice(printed.indexOf("watch"));
      const watcher = spawnCommand(args, { env: { HOME: scene.home } });
      try {
        await work();
        await vi.waitUntil(() => watcher.output.stdout.includes("added"), 60_000);
      } finally {
        watcher.child.kill();
      }
      expect((await watcher.finished).stderr).toMatch(/^Watching [^\n]*\n$/);
      // The watcher may have been stopped between two scans.
      await scene.trajectory(...args, "--once");
    },

    async get(path: string) {
      const response = await fetch(`${scene.url}/v1${path}`);
      expect(response.status, path).toBe(200);
      return response.json();
    },
    report: (sessionId: string) => scene.get(`/sessions/${sessionId}/report`),
    events: async (sessionId: string) => (await scene.get(`/sessions/${sessionId}/events?limit=1000`)).events,

    /** Opens the sessions that the file's runs have recorded in the viewer, with one browser. */
    async expectStories(ids = /./) {
      const sessions = (await scene.get("/sessions?limit=100")).sessions.filter(({ id }) => ids.test(id));
      expect(sessions.length).toBeGreaterThan(0);
      const browser = await launchChromium();
      try {
        const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
        for (const { id } of sessions) await expectStory(page, scene.url, id);
      } finally {
        await browser.close();
      }
    },

    /** The session's context up to and including an event, or at its end. */
    async context(sessionId: string, eventId?: string): Promise<Message[]> {
      const query = new URLSearchParams({ format: "openai", ...(eventId && { at: eventId }) });
      return messagesOf(await scene.get(`/sessions/${sessionId}/context?${query}`));
    },

    /** Checks that the context was each of these requests in turn, at some event of the session. */
    async expectContexts(sessionId: string, requests: { messages: Message[] }[]) {
      const contexts = [];
      for (const { id } of await scene.events(sessionId)) contexts.push(await scene.context(sessionId, id));
      expect(requests.length).toBeGreaterThan(0);
      for (const [index, { messages }] of requests.entries()) {
        const sent = comparable(messages);
        const found = contexts.findIndex((context) => comparable(context) === sent);
        // With no match, show how the request differs from the last context of its length.
        const nearest = contexts[found] ?? contexts.findLast(({ length }) => length <= messages.length) ?? [];
        expect(comparable(nearest), `request ${index + 1}`).toBe(sent);
        contexts.splice(0, found);
      }
    },
  };
  beforeAll(async () => {
    root = await realpath(await mkdtemp(join(tmpdir(), "agents-")));
    const [data, home, project] = ["data", "home", "project"].map((name) => join(root, name));
    for (const folder of [data, home, project]) await mkdir(folder);
    if (config) await writeFile(join(data, "dsh.config.yaml"), JSON.stringify(config));
    server = await spawnServer({ data });
    Object.assign(scene, { url: server.url, home, project });
  });
  afterAll(async () => {
    for (const model of models) model.close();
    await server.stop();
    await rm(root, { recursive: true, force: true });
  });
  return scene;
}

/** Chat Completions has no flag for a failed result, so `context` puts "Error: " before its text. */
function comparable(messages: Message[]): string {
  const unmarked = messages.map((message) =>
    message.role === "result" ? { ...message, text: message.text.replace(/^(?:Error: )+/, "") } : message,
  );
  return JSON.stringify(unmarked, null, 1).replaceAll("\\n", "\n");
}
