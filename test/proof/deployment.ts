import { generateKeyPairSync, sign } from "node:crypto";
import { minuteMs } from "@trajectory/core";
import { Ledger, type SealRequest, seal } from "@trajectory/core/ledger";
import type { Backends } from "@trajectory/core/ports";
import { VerifierKey } from "@trajectory/core/proof";
import { createRuntime } from "@trajectory/core/runtime";
import { messages } from "../support/api.ts";
import { movableClock, startTestServer, type TestServerOptions } from "../support/server.ts";

export async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function newSigner() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  return {
    publicKey: async () => Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url"),
    sign: async (message: Uint8Array) => sign(null, message, privateKey),
  };
}

/** A test server, with direct access to its sealer and ledger. */
export async function startDeployment(options: TestServerOptions = {}) {
  const clock = movableClock();
  const server = await startTestServer({ clock, ...options });
  const { backends, config, log } = server.runtime;
  const ledger = () => new Ledger(backends.ledger);
  const written = new Map<string, number>();

  /** A sealer that shares nothing with any other but storage. */
  const sealWith = (on: Backends, request: SealRequest = {}, ms = 15 * minuteMs) =>
    seal(createRuntime(on, config), request, clock.now() + ms);

  return {
    ...server,
    clock,
    backends,
    ledger,
    sealWith,
    async seal(request?: SealRequest) {
      await server.stream.settled();
      return sealWith(backends, request);
    },
    /** Appends messages as one commit. A new session also gets its `session.created`. */
    async write(id: string, count: number) {
      const first = (written.get(id) ?? 0) + 1;
      written.set(id, first + count - 1);
      const { status, text, body } = await server.api.append(id, messages(`${id}-m`, count, first));
      if (status !== 200) throw new Error(text);
      return body.head;
    },
    /** Puts a tombstone, which is all of a purge that the ledger sees. */
    async tombstone(id: string) {
      const head = await log.open(id);
      await backends.commits.put({
        ...head,
        first: head.last + 1,
        body: { kind: "tombstone", actor: "key:root" },
      });
    },
    entries: async () => collect(ledger().leaves({ start: 0, end: await ledger().size() })),
    key: async () => VerifierKey.parse((await server.api.get("/v1/ledger")).body.verifierKey),
  };
}

export type Deployment = Awaited<ReturnType<typeof startDeployment>>;
