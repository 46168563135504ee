import { createReadStream } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { asObject, asString } from "@trajectory/core";
import { spawnerOf } from "../codex/items.ts";
import { uuidTime } from "../codex/replay.ts";
import { RowReader } from "../read/rows.ts";
import { rolloutFolder } from "./codex.ts";
import { type Resumption, resumptionIn } from "./mark.ts";

/** A subagent or a fork names its parent by the agent's own id. This finds that parent's mark, in its usual place. */
export async function resumedParentOf(path: string): Promise<Resumption | undefined> {
  try {
    const parent = basename(path).startsWith("rollout-") ? await codexParent(path) : claudeParent(path);
    return parent ? resumptionIn(parent) : undefined;
  } catch {
    // A parent that cannot be read is no reason to leave this file out.
    return undefined;
  }
}

/** The parent of `ID/subagents/…` is `ID.jsonl`. */
export function claudeParent(path: string): string | undefined {
  const folder = /^(.*)[/\\]subagents[/\\]/s.exec(resolve(path))?.[1];
  return folder && `${folder}.jsonl`;
}

async function codexParent(path: string): Promise<string | undefined> {
  const reader = new RowReader();
  for await (const chunk of createReadStream(path)) {
    for (const row of reader.push(chunk)) {
      const meta = asObject("value" in row ? row.value.payload : undefined);
      const id = spawnerOf(meta) ?? asString(meta.forked_from_id);
      const madeAt = uuidTime(id);
      if (madeAt === undefined) return undefined;
      const folder = resolve(path, "../../../../..", rolloutFolder(madeAt));
      const name = (await readdir(folder)).find((name) => name.endsWith(`${id}.jsonl`));
      return name && join(folder, name);
    }
  }
  return undefined;
}
