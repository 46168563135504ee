import type { AttributeValue } from "@aws-sdk/client-dynamodb";
import { TrajectoryError, unsupportedFormat } from "@trajectory/core";
import type { Commit, CommitBody } from "@trajectory/core/ports";

export type Item = Record<string, AttributeValue>;

const formatVersion = "1";

/**
 * A commit as a DynamoDB item. Attribute names are billed with every write, hence one letter each:
 *
 *   p session id   n first seq   v format version   l last seq      h chain hash   t written at
 *   k token        z size        r last restore     o owner         j project      w parent's owner
 *   e last erasure order
 *   b compressed records  |  x object key, y object size  |  d who purged the session
 */
export function commitToItem(commit: Commit): Item {
  const { access, body } = commit;
  const item: Item = {
    p: { S: commit.sessionId },
    n: { N: String(commit.first) },
    v: { N: formatVersion },
    l: { N: String(commit.last) },
    h: { B: Buffer.from(commit.hash, "hex") },
    t: { N: String(commit.writtenAt) },
    k: { B: Buffer.from(commit.token, "hex") },
    z: { N: String(commit.sizeBytes) },
    o: { S: access.owner },
    j: { S: access.project },
  };
  if (commit.lastRestore > 0) item.r = { N: String(commit.lastRestore) };
  if (commit.lastErasure) item.e = { N: String(commit.lastErasure) };
  if (access.parentOwner !== undefined) item.w = { S: access.parentOwner };
  if (body.kind === "inline") item.b = { B: body.bytes };
  else if (body.kind === "tombstone") item.d = { S: body.actor };
  else Object.assign(item, { x: { S: body.key }, y: { N: String(body.size) } });
  return item;
}

export function commitFromItem(item: Item): Commit {
  if (item.v?.N !== formatVersion) throw unsupportedFormat(describe(item), present(item, item.v?.N));
  const number = (name: string) => Number(present(item, item[name]?.N));
  const text = (name: string) => present(item, item[name]?.S);
  const hex = (name: string) => Buffer.from(present(item, item[name]?.B)).toString("hex");
  const parentOwner = item.w?.S;

  let body: CommitBody;
  if (item.b?.B) body = { kind: "inline", bytes: item.b.B };
  else if (item.d) body = { kind: "tombstone", actor: text("d") };
  else body = { kind: "object", key: text("x"), size: number("y") };

  return {
    sessionId: text("p"),
    first: number("n"),
    last: number("l"),
    hash: hex("h"),
    writtenAt: number("t"),
    token: hex("k"),
    sizeBytes: number("z"),
    lastRestore: item.r ? number("r") : 0,
    ...(item.e && { lastErasure: number("e") }),
    access: { owner: text("o"), project: text("j"), ...(parentOwner !== undefined && { parentOwner }) },
    body,
  };
}

function describe(item: Item): string {
  return `The commit at seq ${item.n?.N} of session ${item.p?.S}`;
}

function present<T>(item: Item, value: T | undefined): T {
  if (value !== undefined) return value;
  const message = `${describe(item)} lacks one of its attributes. Restore it from a backup of the log table.`;
  throw new TrajectoryError("corrupt", "corrupt_commit", message);
}
