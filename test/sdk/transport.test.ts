import { text } from "node:stream/consumers";
import { ApiError, DSHClient, ExactNumber } from "@trajectory/sdk";
import { describe, expect, test } from "vitest";
import { runCommand } from "../support/command.ts";
import { scriptedServer } from "./scripted-server.ts";

async function clientOf(answer, options = {}) {
  const server = await scriptedServer(answer);
  return { ...server, client: new DSHClient({ baseUrl: server.url, apiKey: "secret", ...options }) };
}

describe("requests", () => {
  test("carry the key, the exact query and every digit, both ways", async () => {
    const { client, requests } = await clientOf(({ body }) => ({ body }));
    const body = { n: new ExactNumber("18446744073709551617") };
    const query = { q: "a&b=c+d% Łódź", absent: undefined };
    expect(await client.request("POST", "/echo", { body, query })).toEqual(body);
    expect(requests[0].headers.authorization).toBe("Bearer secret");
    expect([...new URL(requests[0].url, "http://x").searchParams]).toEqual([["q", query.q]]);
  });

  test("ask a token provider each time", async () => {
    let issued = 0;
    const { client, requests } = await clientOf(() => ({}), { apiKey: async () => `t${++issued}\r\n` });
    await client.me();
    await client.me();
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer t1", "Bearer t2"]);
  });

  test("refuse a mangled key without repeating it", async () => {
    const { client } = await clientOf(() => ({}), { apiKey: "top\nsecret" });
    const error = await client.me().catch((thrown) => thrown);
    expect(error.code).toBe("invalid_key");
    expect(error.message).not.toContain("secret");
  });

  test.each(["ci/run#7", "a b", "..", ""])("are not sent for the session id %j", async (id) => {
    const { client, requests } = await clientOf(() => ({}));
    await expect(client.getSession(id)).rejects.toThrow("not a valid session id");
    expect(requests).toEqual([]);
  });

  test.each(["localhost:3080", "ftp://host", "nonsense"])("need a real URL, unlike %s", (baseUrl) => {
    expect(() => new DSHClient({ baseUrl })).toThrow("Write it like http://127.0.0.1:3080");
  });
});

describe("failures", () => {
  test("a problem becomes an ApiError with its code and members", async () => {
    const body = { code: "unexpected_seq", detail: "The head moved.", head: { seq: 7 } };
    const { client } = await clientOf(() => ({ status: 409, body }));
    const error = await client.me().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ status: 409, kind: "conflict", code: body.code, message: body.detail });
    expect(error.extra.head).toEqual({ seq: 7 });
  });

  test("a gateway's own refusal, and a page that is not ours, are named", async () => {
    const answers = [{ status: 403, body: { message: "Forbidden" } }, { body: "<html>" }, { body: "" }];
    const { client, url } = await clientOf((_, number) => answers[number - 1]);
    await expect(client.me()).rejects.toThrow(`${url} answered 403: Forbidden`);
    await expect(client.me()).rejects.toThrow("did not answer with JSON");
    await expect(client.session("s").getReport()).rejects.toThrow("did not answer with JSON");
  });

  test("a closed port and a silent server are told apart", async () => {
    const { client, close, url } = await clientOf(() => undefined, { retries: 0, timeoutMs: 200 });
    await expect(client.me()).rejects.toThrow("no answer in 200 ms");
    await close();
    // A first try may meet a connection that was opened before the port closed.
    const patient = new DSHClient({ baseUrl: url, apiKey: "", retries: 2 });
    await expect(patient.me()).rejects.toMatchObject({ code: "unreachable" });
  });

  test("a read is repeated, and no sooner than Retry-After", async () => {
    const answers = ["drop", { status: 503, headers: { "retry-after": "1" } }, { body: { actor: "me" } }];
    const { client, requests } = await clientOf((_, number) => answers[number - 1]);
    expect(await client.me()).toEqual({ actor: "me" });
    expect(requests[2].at - requests[1].at).toBeGreaterThanOrEqual(1000);
  });

  test("a decision is repeated after a 429, but not when it may have happened", async () => {
    const { client, requests } = await clientOf((_, number) => (number === 1 ? { status: 429 } : "drop"));
    await expect(client.session("s").decide("e", "allowed")).rejects.toMatchObject({
      code: "connection_lost",
    });
    expect(requests).toHaveLength(2);
  });

  test("a fork whose answer is lost is repeated with the same key", async () => {
    const { client, requests } = await clientOf(() => "drop", { retries: 1 });
    await expect(client.session("s").fork({ afterEvent: "e" })).rejects.toMatchObject({
      code: "connection_lost",
    });
    const [first, second] = requests.map(({ body }) => JSON.parse(body));
    expect(first.idempotencyKey).toMatch(/^evt_/);
    expect(second).toEqual(first);
  });

  test("retries end", async () => {
    const { client, requests } = await clientOf(() => ({ status: 503 }), { retries: 2 });
    await expect(client.me()).rejects.toMatchObject({ status: 503 });
    expect(requests).toHaveLength(3);
  });
});

describe("a 200 that does not acknowledge a write", () => {
  const others = { events: [{ id: "other", seq: 1, duplicate: false }], head: { seq: 1 } };
  const bodies = ["", "<html>", "null", {}, { ok: true }, { events: [] }, others];

  test.each(bodies)("fails every write: %j", async (body) => {
    const { client } = await clientOf(() => ({ body }), { retries: 0 });
    const session = client.session("s");
    const writes = await Promise.allSettled([
      session.append({ type: "custom" }),
      session.appendLines(['{"id":"a","type":"custom"}']),
      session.appendLines(['{ "type": "custom", "id": "a" }']),
      session.send("Hello"),
      session.requestApproval({ tool: "shell" }),
      session.restore({ toEvent: "e" }),
      session.fork({ afterEvent: "e" }),
      client.createSession(),
      client.createKey({ name: "ci", role: "agent" }),
      client.revokeKey("k"),
      // The server chooses the id of a decision, so any one receipt will do for it.
      ...(body === others ? [] : [session.decide("e", "allowed")]),
    ]);
    expect(new Set(writes.map(({ reason }) => reason?.code))).toEqual(new Set(["unacknowledged"]));
  });

  test("is repeated, as is one that acknowledges only part of a batch", async () => {
    const receipts = ["a", "b"].map((id, index) => ({ id, seq: index + 1, duplicate: false }));
    const { client, requests } = await clientOf((_, number) => ({
      body: { events: receipts.slice(0, number - 1) },
    }));
    await client.session("s").append(receipts.map(({ id }) => ({ id, type: "custom" })));
    expect(requests).toHaveLength(3);
  });

  test.each(["session hold s", "session release s", "job run seal", "approval allow s r"])(
    "fails `trajectory %s`",
    async (words) => {
      const { url } = await scriptedServer(() => ({ body: { ok: true } }));
      const result = await runCommand([...words.split(" "), "--url", url], { env: { TRAJECTORY_KEY: "k" } });
      expect(result).toMatchObject({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining("not with the result"),
      });
    },
  );
});

describe("slow work and files", () => {
  test("202 is polled, and 303 followed without giving the key to another origin", async () => {
    const storage = await scriptedServer(() => ({ body: "the file" }));
    const running = { status: 202, headers: { location: "/v1/jobs/j/result", "retry-after": "0" } };
    const done = { status: 303, headers: { location: `${storage.url}/file?signature=a%2Bb` } };
    const server = await scriptedServer((_, number) => (number < 9 ? running : done));
    const client = new DSHClient({ baseUrl: `${server.url}/mounted/`, apiKey: "secret" });

    expect(await text(client.session("s").export("csv"))).toBe("the file");
    expect(server.requests.at(-1)).toMatchObject({
      url: "/mounted/v1/jobs/j/result",
      headers: { authorization: "Bearer secret" },
    });
    expect(storage.requests[0].url).toBe("/file?signature=a%2Bb");
    expect(storage.requests[0].headers).not.toHaveProperty("authorization");
  });

  test("a download that stops early is an error, not a short file", async () => {
    const { client } = await clientOf(
      (_request, _number, response) => {
        response.writeHead(200).write("half", () => response.destroy());
      },
      { retries: 0 },
    );
    await expect(text(client.download("/file"))).rejects.toMatchObject({ code: "connection_lost" });
  });

  test("a redirect loop ends", async () => {
    const { client } = await clientOf(() => ({ status: 303, headers: { location: "/again" } }));
    await expect(client.me()).rejects.toMatchObject({ code: "redirect_loop" });
  });

  test("pages are fetched only as they are needed, past empty ones", async () => {
    const pages = [[1], [], [2], [3]].map((seqs) => ({
      events: seqs.map((seq) => ({ seq })),
      nextCursor: "c",
    }));
    const { client, requests } = await clientOf((_, number) => ({ body: pages[number - 1] }));
    for await (const { seq } of client.session("s").events()) if (seq === 2) break;
    expect(requests).toHaveLength(3);
  });
});
