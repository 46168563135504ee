import { isKind, messageOf, TrajectoryError } from "@trajectory/core";
import type { Folder } from "@trajectory/core/proof";
import { type Entry, openPromise, type ZipFile } from "yauzl";

const macAttributes = "__MACOSX/";
const [fileTypeBits, regularFile, directory] = [0o170000, 0o100000, 0o040000];

const badZip = (path: string, problem: string): TrajectoryError =>
  new TrajectoryError("invalid", "bad_zip", `${path} cannot be verified as a zip: ${problem}.`);

/**
 * The zip's files by name. Whatever would unpack to something other than what is checked here is refused. The library
 * itself refuses names that are absolute or hold `..`.
 */
async function filesIn(zip: ZipFile): Promise<Map<string, Entry>> {
  const files = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileName;
    if (![0, regularFile, directory].includes((entry.externalFileAttributes >>> 16) & fileTypeBits))
      throw new Error(`${name} is a link or a device, and a download has none`);
    // Some programs unpack by the header in front of each file, and not by the list at the zip's end.
    if (!(await zip.readLocalFileHeaderPromise(entry)).fileName.equals(entry.fileNameRaw))
      throw new Error(`${name} has two names`);
    if (name.endsWith("/")) continue;
    if (files.has(name)) throw new Error(`it holds ${name} twice`);
    files.set(name, entry);
  }
  return files;
}

/** A file manager zips a folder with its name in front of every path. This takes that name off. */
function withoutTopFolder(files: Map<string, Entry>): Map<string, Entry> {
  const own = [...files.keys()].filter((name) => !name.startsWith(macAttributes));
  const top = /^[^/]+\//.exec(own[0] ?? "")?.[0];
  if (!top || !own.every((name) => name.startsWith(top))) return files;
  // The attributes of the top folder itself describe nothing inside it.
  const inside = [...files].filter(([name]) => name !== `${macAttributes}._${top.slice(0, -1)}`);
  const inner = new Map(inside.map(([name, entry]) => [name.replace(top, ""), entry]));
  return inner.size === inside.length ? inner : files;
}

/** Reads a zip in place, one stream at a time, and unpacks nothing to disk. */
export async function openZip(path: string): Promise<Folder & { close(): void }> {
  const refuse = (error: unknown): never => {
    throw isKind(error, "invalid") ? error : badZip(path, messageOf(error).replace(/\.$/, ""));
  };
  const zip = await openPromise(path, { autoClose: false }).catch(refuse);
  const files = withoutTopFolder(
    await filesIn(zip).catch((error: unknown) => {
      zip.close();
      return refuse(error);
    }),
  );
  async function* read(name: string): AsyncGenerator<Buffer> {
    try {
      yield* await zip.openReadStreamPromise(files.get(name) as Entry);
    } catch (error) {
      throw badZip(path, `${name} is damaged (${messageOf(error)})`);
    }
  }
  return { paths: new Set(files.keys()), read, close: () => zip.close() };
}
