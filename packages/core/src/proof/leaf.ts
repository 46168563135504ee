import * as z from "zod";
import { newerRelease, TrajectoryError, unsupportedFormat } from "../base/errors.ts";
import { asObject } from "../base/json/value.ts";
import type { Head } from "../events/event.ts";
import { leafHash } from "./tree.ts";

/** An erase leaf has a version of its own, since release 0.1.0 would call an unknown type of version 1 damaged. */
const versionOf = (type: unknown): number => (type === "erase" ? 2 : 1);

export const countSchema = z.int().min(0);
export const hexHashSchema = z.string().regex(/^[0-9a-f]{64}$/);
export const headSchema = z.object({ seq: countSchema, hash: hexHashSchema });
/** Unix milliseconds that a `Date` can hold. */
export const timeSchema = countSchema.max(8.64e15);

const sessionFields = {
  /** Server time. It never decreases along the ledger. */
  time: timeSchema,
  sessionId: z.string(),
  project: z.string(),
  owner: z.string(),
  /** The leaf hash of the session's leaf before this one, so that proving a leaf proves all before it. */
  previous: hexHashSchema.nullable(),
  /** The head that was sealed before; in a session's first leaf, seq 0 or the fork point. */
  from: headSchema,
  to: headSchema,
};

const leafSchema = z.discriminatedUnion("type", [
  /** The records after `from`, up to `to`, which take `bytes` as JSON Lines. */
  z.object({ type: z.literal("seal"), ...sessionFields, bytes: countSchema }),
  /** `actor` destroyed the session when its head was `to`. */
  z.object({ type: z.literal("purge"), ...sessionFields, actor: z.string() }),
  /**
   * `actor` replaced these records with stubs, which are named by their SHA-256 as the records are. It seals nothing,
   * so `to` is `from`. The session's next leaf seals the record that ordered it.
   */
  z.object({
    type: z.literal("erase"),
    ...sessionFields,
    actor: z.string(),
    reason: z.string(),
    records: z.array(z.object({ seq: countSchema, sha256: hexHashSchema, stub: hexHashSchema })),
  }),
  /** Later than every leaf before it: it shows that nothing else was sealed before `time`. */
  z.object({ type: z.literal("marker"), time: timeSchema }),
]);

export type Leaf = z.output<typeof leafSchema>;
export type SealLeaf = Extract<Leaf, { type: "seal" }>;
export type PurgeLeaf = Extract<Leaf, { type: "purge" }>;
export type EraseLeaf = Extract<Leaf, { type: "erase" }>;
export type SessionLeaf = SealLeaf | PurgeLeaf | EraseLeaf;

/** A leaf at its place in the ledger. The tree hashes `text`. */
export interface Entry<L extends Leaf = Leaf> {
  index: number;
  text: string;
  leaf: L;
}

export function encodeLeaf(leaf: Leaf): string {
  // Parsing puts the fields in the schema's order, and keeps a leaf that no reader would take out of the tree.
  return JSON.stringify({ v: versionOf(leaf.type), ...leafSchema.parse(leaf) });
}

/** Undefined if the text is not a leaf. A leaf from a newer release throws `unsupported`. */
export function parseLeaf(text: string): Leaf | undefined {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  const { v, type } = asObject(value);
  const leafVersion = versionOf(type);
  if (typeof v === "number" && v > leafVersion) throw unsupportedFormat("A leaf of the ledger", v);
  if (
    v === leafVersion &&
    typeof type === "string" &&
    !leafSchema.options.some(({ shape }) => shape.type.value === type)
  )
    throw newerRelease("A leaf of the ledger is of an unknown type, and");
  return v === leafVersion ? leafSchema.safeParse(value).data : undefined;
}

export function entryOf(index: number, text: string): Entry {
  const leaf = parseLeaf(text);
  if (!leaf) throw corruptLedger(`leaf ${index} is unreadable`);
  return { index, text, leaf };
}

/** The id by which the session's next leaf names this one, in `previous`. */
export function leafId(text: string): string {
  return leafHash(text).toString("hex");
}

export const sameHead = (a: Head, b: Head): boolean => a.seq === b.seq && a.hash === b.hash;

export function corruptLedger(reason: string): TrajectoryError {
  return new TrajectoryError(
    "corrupt",
    "corrupt_ledger",
    `The ledger is damaged: ${reason}. Run \`trajectory verify\`, and restore the ledger table from its backup.`,
  );
}
