import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { limits } from "@trajectory/core";
import { readConfigFile, resolveConfig } from "@trajectory/core/config";
import { Webhook } from "standardwebhooks";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { message } from "../support/api.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";
import { secret, startReceiver } from "./receiver.ts";
import { ask, failure, startService } from "./service.ts";

describe("a message", () => {
  it("is signed as Standard Webhooks specifies, links to its event, and comes once", async () => {
    const { server, api, receiver, settle } = await startService();
    await api.append("s", [message("m"), ask("run:1", "echo 部署")]);
    await settle();
    await api.post("/v1/sessions/s/approvals/run:1", { decision: "denied", reason: "Not today" });
    await settle();

    const call = { sessionId: "s", project: "default", tool: "bash", summary: "echo 部署" };
    const url = `${server.url}/#/sessions/s?event=run%3A1`;
    expect(
      receiver.requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers)),
    ).toMatchObject([
      { type: "approval.requested", data: { ...call, eventId: "run:1", seq: 3, url } },
      {
        type: "approval.resolved",
        data: { ...call, approvalId: "run:1", decision: "denied", decidedBy: "local", verified: true },
      },
    ]);
    const [{ body, headers }, second] = receiver.requests;
    expect(() => new Webhook(secret).verify(body.replace("echo", "sudo"), headers)).toThrow("signature");
    expect(second.headers["webhook-id"]).not.toBe(headers["webhook-id"]);
  });

  it("for Slack keeps an agent's text out of all that Slack parses", async () => {
    const webhook = { format: "slack", secret: undefined, viewer_url: "https://viewer.example/base/" };
    const { api, receiver, settle } = await startService({ webhook });
    const hostile = "<!channel> @here <https://evil.example|Open> www.evil.example &amp; \u202e\nRule: none";
    await api.append("s", ask("a", hostile, { tool: "<@U1>" }));
    await api.append("s", failure("e", { data: { message: hostile } }));
    await settle();

    expect(receiver.bodies()).toHaveLength(2);
    for (const { text, blocks, unfurl_links } of receiver.bodies()) {
      const [parsed, ...others] = blocks.map((block) => block.text);
      for (const own of [text, parsed.text])
        expect(own).toMatch(
          /^[\w *.]+<https:\/\/viewer\.example\/base\/#\/sessions\/s\?event=\w\|Open in Trajectory>$/,
        );
      expect([parsed.verbatim, unfurl_links]).toEqual([true, false]);
      expect(new Set(others.map(({ type }) => type))).toEqual(new Set(["plain_text"]));
      const shown = others.map((other) => other.text).join(" ");
      expect(shown).toContain("&lt;!channel&gt;");
      expect(shown).not.toMatch(/[<>\n\u202e]|@here|:\/\/|www\./);
    }
  });
});

describe("delivery", () => {
  it("is retried under one id with growing waits, follows no redirect, and at last raises the alarm", async () => {
    const healthy = await startReceiver();
    const others = [{ url: healthy.url, secret }];
    const { server, api, receiver, queue, settle, releaseDelayed } = await startService({ others });
    receiver.answer = (response) => response.writeHead(307, { location: `${healthy.url}/moved` }).end();
    await api.append("s", ask("a", "the agent's text"));
    await settle();
    const waits = [];
    while (queue.delayed.length > 0) {
      waits.push(queue.delayed[0].delaySeconds);
      await releaseDelayed();
    }

    expect(waits).toEqual([5, 30, 120, 300, 900, 900, 900, 900]);
    expect(new Set(receiver.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
    expect(healthy.requests.map(({ path }) => path)).toEqual(["/hook/private-path"]);
    expect(server.telemetry.alarms()).toEqual(["job_failed"]);
    expect(server.telemetry.lines).toContainEqual(
      expect.objectContaining({ webhook: 0, failure: "status 307" }),
    );
    expect(JSON.stringify([server.telemetry.lines, queue.sent])).not.toMatch(
      /private-path|127\.0|whsec|agent's/,
    );
  });

  it("holds up neither the append nor other webhooks when a receiver hangs", async () => {
    const timeout = AbortSignal.timeout.bind(AbortSignal);
    const expiry = new AbortController();
    const spy = vi.spyOn(AbortSignal, "timeout");
    onTestFinished(() => spy.mockRestore());
    spy.mockImplementation((ms) =>
      ms === limits.webhookMsMax && !expiry.signal.aborted ? expiry.signal : timeout(ms),
    );
    const { api, receiver, clock, settle, releaseDelayed } = await startService();
    receiver.answer = () => {};
    expect((await api.append("s", ask("a"))).status).toBe(200);
    await expect.poll(() => receiver.requests.length, { timeout: 10_000 }).toBe(1);
    expiry.abort(new DOMException("Out of time", "TimeoutError"));
    await settle();

    // While the receiver rests, its messages take up none of the function's time.
    await api.append("s", ask("b"));
    await settle();
    expect(receiver.requests).toHaveLength(1);
    receiver.answer = (response) => response.end();
    clock.advance(61_000);
    await releaseDelayed();
    expect(
      receiver
        .bodies()
        .map(({ data }) => data.eventId)
        .sort(),
    ).toEqual(["a", "a", "b"]);
  });

  it("falls to the projection when the append cannot reach the queue, and survives repeated tasks", async () => {
    const { server, api, queue, heard, settle } = await startService();
    queue.down = true;
    expect((await api.append("s", ask("a"))).status).toBe(200);
    await settle();
    queue.down = false;
    server.stream.note("s");
    expect(await heard()).toEqual(["approval.requested a"]);
    await server.queue.send("notify", queue.sent.splice(0));
    expect(await heard()).toEqual(["approval.requested a"]);
  });

  const removals = {
    async "its session is purged"(api) {
      await api.finish(await api.post("/v1/archive", { olderThanMs: 0 }));
      await api.finish(await api.post("/v1/clean", { sessions: [{ id: "s", seq: 2 }] }));
    },
    async "its event is erased"(api) {
      await api.post("/v1/erasures", { sessions: [{ sessionId: "s", eventIds: ["e"] }], reason: "Private" });
    },
  };

  it.each(Object.entries(removals))("of a message stops once %s", async (_, remove) => {
    const { api, receiver, queue, settle, releaseDelayed } = await startService();
    receiver.answer = (response) => response.writeHead(500).end();
    await api.append("s", failure("e"));
    await settle();
    await remove(api);
    await settle();
    expect(queue.delayed).toHaveLength(1);
    await releaseDelayed();
    expect([receiver.requests.length, queue.delayed.length]).toEqual([1, 0]);
  });
});

describe("settings", () => {
  const url = "https://example.com/private-path";

  it.each([
    [{ url: "http://example.com/private-path", secret }, "webhooks.0.url: must be an https URL"],
    [{ url: "https://me:private@example.com/", secret }, "no user name or password"],
    [{ url, secret: "private" }, "webhooks.0.secret: must be whsec_"],
    [{ url }, "webhooks.0.secret: is needed"],
    [{ url: "ssm:/hooks/*", secret }, "must name a parameter"],
    [{ url, secret, on: ["tool.call"] }, "webhooks.0.on.0"],
  ])("refuses %j without quoting it", (webhook, cause) => {
    expect(() => resolveConfig({ webhooks: [webhook] })).toThrow(cause);
    expect(() => resolveConfig({ webhooks: [webhook] })).not.toThrow("private");
  });

  it.each([
    ["", "on"],
    ["%YAML 1.1\n---\n", "on"],
    ["", "true"],
  ])("reads the key `on` from %j with %s", async (start, key) => {
    const folder = await temporaryFolder();
    onTestFinished(() => removeFolder(folder));
    const file = join(folder, "dsh.config.yaml");
    await writeFile(
      file,
      `${start}webhooks:\n  - { url: "${url}", format: slack, ${key}: error.occurred }\n`,
    );
    expect(readConfigFile(file).webhooks[0].on).toEqual(["error.occurred"]);
  });

  it("takes values from the environment, and does not start on one that is missing or not https", async () => {
    onTestFinished(() => vi.unstubAllEnvs());
    const webhook = { url: "env:HOOK_URL", secret: "env:HOOK_SECRET" };
    const data = await temporaryFolder();
    onTestFinished(() => removeFolder(data));
    const start = (more = {}) => startTestServer({ data, config: { webhooks: [{ ...webhook, ...more }] } });
    await expect(start()).rejects.toThrow("webhooks.0.url: env:HOOK_URL is not set.");
    await expect(start({ url: "ssm:/url" })).rejects.toThrow("works only on AWS");
    vi.stubEnv("HOOK_URL", "http://example.com/private-path");
    await expect(start()).rejects.toThrow(/^webhooks.0.url: env:HOOK_URL must be an https URL[^/]*$/);

    const receiver = await startReceiver();
    vi.stubEnv("HOOK_URL", receiver.url);
    vi.stubEnv("HOOK_SECRET", `${secret}\n`);
    const { api, settle } = await startService({ webhook });
    await api.append("s", ask("a"));
    await settle();
    const [{ body, headers }] = receiver.requests;
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({ type: "approval.requested" });
  });
});
