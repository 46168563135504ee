import * as z from "zod";
import type { JsonObject } from "../base/json/value.ts";
import type { JobRunner } from "../jobs/job.ts";
import type { Jobs } from "../jobs/jobs.ts";
import { hexHashSchema } from "../proof/leaf.ts";
import { manifestHash } from "../proof/manifest.ts";
import { type SealParts, type SealRequest, type SealResult, seal } from "./seal.ts";
import { LedgerWriter } from "./writer.ts";

// Only the seal function may write the ledger or use the key, so the others ask it through its job.

const inputSchema = z.strictObject({
  sessions: z.array(z.string()).optional(),
  marker: z.boolean().optional(),
  /** Seals nothing, but signs the ledger as it stands and, if given, the manifest with this hash. */
  sign: z.object({ manifestSha256: hexHashSchema.optional() }).optional(),
});

export function sealJob(parts: SealParts): JobRunner {
  return async (input, { deadline }) => {
    const { sign, ...request } = inputSchema.parse(input);
    if (!sign) return { result: await seal(parts, request, deadline) };
    const writer = await LedgerWriter.open(parts.backends);
    const { size } = await writer.sign();
    return {
      result: { size, signature: sign.manifestSha256 && (await writer.signManifest(sign.manifestSha256)) },
    };
  };
}

/** Runs the seal function's jobs from another function, and waits for them. */
export class SealClient {
  constructor(
    private readonly jobs: Jobs,
    private readonly actor: string,
    private readonly deadline: number,
  ) {}

  async seal({ sessions, marker }: SealRequest): Promise<SealResult> {
    return (await this.#run({ sessions: sessions && [...sessions], marker })) as SealResult;
  }

  /** Makes sure that there is a checkpoint, if only of the empty ledger. */
  async signLedger(): Promise<void> {
    await this.#run({ sign: {} });
  }

  /** The content of `manifest.sig`, for the exact bytes of `manifest.json`. */
  async signManifest(manifest: Uint8Array): Promise<string> {
    return String((await this.#run({ sign: { manifestSha256: manifestHash(manifest) } })).signature);
  }

  async #run(input: JsonObject): Promise<JsonObject> {
    const outcome = await this.jobs.run("seal", input, this.actor, this.deadline);
    return "result" in outcome ? outcome.result : {};
  }
}
