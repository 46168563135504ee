// Downloads as maps of files, and the ways in which the tests forge them.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { hourMs } from "@trajectory/core";
import { SealClient } from "@trajectory/core/ledger";
import { describeFile } from "@trajectory/core/proof";
import { pauseBeforePoll } from "../support/api.ts";
import type { Deployment } from "./deployment.ts";

export type Files = Map<string, Buffer>;

export const linesIn = (bytes: Buffer) => String(bytes).split("\n").slice(0, -1);
export const fileOf = (lines: string[]) => Buffer.from(lines.map((line) => `${line}\n`).join(""));
export const manifestOf = (files: Files) => JSON.parse(String(files.get("manifest.json")));

export async function exportBundle({ api }: Deployment, filter = {}) {
  let view = (await api.post("/v1/exports", { format: "bundle", ...filter })).body;
  for (let polls = 0; view.status !== "succeeded"; polls++) {
    if (!["queued", "running"].includes(view.status)) throw new Error(JSON.stringify(view));
    await pauseBeforePoll(polls);
    view = (await api.get(`/v1/exports/${view.id}`)).body;
  }
  const files: Files = new Map();
  for (const { path, url } of view.files) files.set(path, (await api.get(url)).bytes);
  return { files, zip: (await api.get(view.zip.url)).bytes };
}

export async function writeFolder(folder: string, files: Iterable<[string, Buffer]>) {
  for (const [path, bytes] of files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), bytes);
  }
  return folder;
}

/** Lists the files as they now are, and has the service sign that: so only the ledger can object. */
export async function signedBy(
  d: Deployment,
  files: Files,
  fields: object = manifestOf(files),
): Promise<Files> {
  const content = [...files].filter(([path]) => !path.startsWith("manifest."));
  const listed = await Promise.all(content.map(([path, bytes]) => describeFile(path, [bytes])));
  const manifest = Buffer.from(JSON.stringify({ ...fields, files: listed }));
  const sealer = new SealClient(d.runtime.jobs, "test", d.clock.now() + hourMs);
  return new Map([
    ...content,
    ["manifest.json", manifest],
    ["manifest.sig", Buffer.from(await sealer.signManifest(manifest))],
  ]);
}

/** Rewrites each record of a bundle or a pulled session as any number of lines. */
export function changeRecords(files: Files, change: (line: string, record) => string | string[]): Files {
  const rewrite = (bytes) => fileOf(linesIn(bytes).flatMap((line) => change(line, JSON.parse(line))));
  return new Map(
    [...files].map(([path, bytes]) => {
      if (path.startsWith("records/")) return [path, gzipSync(rewrite(gunzipSync(bytes)))];
      return [path, path === "events.log" ? rewrite(bytes) : bytes];
    }),
  );
}

export const changeFile = (files: Files, path: string, change: (text: string) => string): Files =>
  new Map([...files, [path, Buffer.from(change(String(files.get(path) ?? "")))]]);

export async function erase(
  d: Deployment,
  sessionId: string,
  eventIds: string[],
  reason = "Asked for by its subject",
) {
  const { status, text } = await d.api.post("/v1/erasures", { sessions: [{ sessionId, eventIds }], reason });
  if (status !== 201) throw new Error(text);
}
