import { lstat, mkdir, readdir, readFile, realpath, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";

export type Params = Record<string, unknown>;

const path = { type: "string", description: "Relative to the working folder." };

export const toolDefinitions = [
  {
    name: "list_files",
    description: "List a folder.",
    parameters: { type: "object", properties: { path }, required: ["path"] },
  },
  {
    name: "file_edit",
    description: "Read a text file, or write all of it. A person must approve each write.",
    parameters: {
      type: "object",
      properties: { action: { type: "string", enum: ["read", "write"] }, path, content: { type: "string" } },
      required: ["action", "path"],
    },
  },
].map((definition) => ({ type: "function", function: definition }));

export function needsApproval(tool: string, params: Params): boolean {
  return tool === "file_edit" && params.action !== "read";
}

export async function runTool(folder: string, tool: string, params: Params): Promise<unknown> {
  const target = await inside(folder, String(params.path ?? "."));
  if (tool === "list_files") return readdir(target);
  if (tool !== "file_edit") throw new Error(`There is no tool named ${tool}.`);
  if (params.action === "read") return readFile(target, "utf8");
  if (params.action !== "write" || typeof params.content !== "string") {
    throw new Error('Give the action "read", or "write" with a content.');
  }
  await mkdir(dirname(target), { recursive: true });
  await writeFile(target, params.content);
  return "Written.";
}

/** A model's path is not trusted: neither `..` nor a link may lead out of the folder. */
async function inside(folder: string, given: string): Promise<string> {
  const target = resolve(folder, given);
  let existing = target;
  while (!(await lstat(existing).catch(() => false))) existing = dirname(existing);
  const route = relative(await realpath(folder), await realpath(existing));
  if (route.split(sep)[0] === ".." || isAbsolute(route)) {
    throw new Error(`${given} is outside the working folder.`);
  }
  return target;
}
