import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import { TrajectoryError } from "@trajectory/core";
import { bundleFiles } from "@trajectory/core/bundle";
import type { Folder } from "@trajectory/core/proof";
import { manifestFile, manifestSignatureFile, pulledFiles } from "@trajectory/core/proof";
import { isZipName } from "../audit/zip-name.ts";
import type { Progress } from "../terminal/progress.ts";

const marks = {
  session: [pulledFiles.events, pulledFiles.metadata],
  export: [manifestFile, manifestSignatureFile, bundleFiles.checkpoint],
} as const;

export interface Download {
  kind: keyof typeof marks;
  folder: Folder;
}

const expected = `a pulled session, with ${pulledFiles.metadata}, or an audit export, with ${manifestFile}`;
const chunkBytes = 1024 * 1024;

function cannotVerify(message: string): TrajectoryError {
  return new TrajectoryError("invalid", "nothing_to_verify", message);
}

function kindOf(root: string, names: ReadonlySet<string>): Download["kind"] {
  const [kind, other] = (["session", "export"] as const).filter((one) =>
    marks[one].some((name) => names.has(name)),
  );
  if (!kind) throw cannotVerify(`${root} is not the folder of ${expected}.`);
  // With both kinds in one folder, verifying a sound download would seem to vouch for a forged one beside it.
  if (other)
    throw cannotVerify(`${root} holds both a pulled session and an export. Give each its own folder.`);
  return kind;
}

async function openFolder(root: string): Promise<Folder> {
  const entries = await readdir(root, { recursive: true, withFileTypes: true });
  // Passing over a link or a pipe would hide from the check a file that whoever reads the folder next would find.
  const special = entries.find((entry) => !entry.isFile() && !entry.isDirectory());
  if (special) {
    const name = join(special.parentPath, special.name);
    const what = special.isSymbolicLink() ? "a symbolic link" : "a pipe, socket or device";
    throw cannotVerify(`${name} is ${what}, and a download has none. Remove it, or copy the file in.`);
  }
  const files = entries.filter((entry) => entry.isFile());
  return {
    paths: new Set(
      files.map((file) => relative(root, join(file.parentPath, file.name)).replaceAll(sep, "/")),
    ),
    read: (file) => createReadStream(join(root, file), { highWaterMark: chunkBytes }),
  };
}

function withProgressOf({ paths, read }: Folder, progress: Progress): Folder {
  return {
    paths,
    async *read(file) {
      for await (const chunk of read(file)) {
        progress.advance(chunk.length);
        yield chunk;
      }
    },
  };
}

/** Hands `use` the zip or the folder at `path`, or the folder whose main file `path` is. */
export async function withDownload<T>(
  path: string,
  progress: Progress,
  use: (download: Download) => Promise<T>,
): Promise<T> {
  const found = await stat(path).catch(() => undefined);
  if (!found)
    throw cannotVerify(`There is nothing at ${path}. To verify a session on the service, use --session ID.`);
  if (found.isFile() && isZipName(path)) {
    const zip = await (await import("./zip-folder.ts")).openZip(path);
    try {
      return await use({ kind: kindOf(path, zip.paths), folder: withProgressOf(zip, progress) });
    } finally {
      zip.close();
    }
  }
  const isMark = Object.values(marks).some((names) => names.some((name) => name === basename(path)));
  if (!found.isDirectory() && !isMark)
    throw cannotVerify(`${path} has no proof of its own. Name the folder of ${expected}.`);
  const root = found.isDirectory() ? path : dirname(path);
  const kind = kindOf(root, new Set(await readdir(root)));
  return use({ kind, folder: withProgressOf(await openFolder(root), progress) });
}
