import { readdir, readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { TrajectoryError } from "@trajectory/core";
import { type AuthConfig, signInOrigins } from "@trajectory/core/config";
import type { Runtime } from "@trajectory/core/runtime";
import type { Hono } from "hono";
import type { AppEnv } from "../deadline.ts";
import type { AppOptions } from "../options.ts";
import { respond, toResponse } from "../respond.ts";

const contentTypes: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

interface ViewerFile {
  contentType: string;
  bytes: Buffer;
  gzipped?: Buffer;
}

/**
 * The page shows what agents wrote. Should any of it ever become markup, it still cannot run, and it cannot
 * reach another host. S3 is not among the origins, since anyone can have a bucket there: downloads navigate.
 */
function policyOf(auth: AuthConfig): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "img-src 'self' data:",
    ["connect-src 'self'", ...signInOrigins(auth)].join(" "),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
}

/** By URL path. Requests are only ever looked up here, so none can name another file. */
async function readFiles(folder: string): Promise<Map<string, ViewerFile>> {
  const assets = (await readdir(join(folder, "assets"))).map((name) => `assets/${name}`);
  const files = new Map<string, ViewerFile>();
  for (const name of ["index.html", ...assets]) {
    const contentType = contentTypes[extname(name)] ?? "application/octet-stream";
    files.set(name === "index.html" ? "/" : `/${name}`, {
      contentType,
      bytes: await readFile(join(folder, name)),
    });
  }
  return files;
}

/** The page and its assets, which hold no data and so need no credential. */
export function serveViewer(app: Hono<AppEnv>, { config }: Runtime, { viewerFolder }: AppOptions): void {
  if (!viewerFolder) return;
  const guards = {
    "content-security-policy": policyOf(config.auth),
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    vary: "accept-encoding",
  };
  let files: Map<string, ViewerFile> | undefined;
  app.on("GET", ["/", "/assets/:name"], async (c) => {
    const { req } = c;
    files ??= await readFiles(viewerFolder);
    const file = files.get(req.path);
    if (!file)
      throw new TrajectoryError(
        "not_found",
        "file_not_found",
        "The viewer has no such file. Reload the page.",
      );
    const headers = {
      ...guards,
      "content-type": file.contentType,
      "cache-control": req.path === "/" ? "no-cache" : "public, max-age=31536000, immutable",
    };
    // The gateway compresses nothing itself.
    const gzip =
      file.contentType.startsWith("text/") &&
      /\bgzip\b(?!;\s*q=0(?:\.0*)?(?:,|$))/.test(req.header("accept-encoding") ?? "");
    if (!gzip) return toResponse(respond(file.bytes, 200, headers));
    file.gzipped ??= gzipSync(file.bytes);
    return toResponse(respond(file.gzipped, 200, { ...headers, "content-encoding": "gzip" }));
  });
}
