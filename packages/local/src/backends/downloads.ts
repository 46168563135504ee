import { createHmac, timingSafeEqual } from "node:crypto";
import type { Readable } from "node:stream";
import { quotableName } from "@trajectory/aws";
import { secondMs } from "@trajectory/core";
import type { BucketName, Clock, DownloadOptions } from "@trajectory/core/ports";
import { objectPath, openObject } from "./folder-store.ts";

export interface Download {
  /** The stream holds an open file, so read it to its end or destroy it. */
  body: Readable;
  size: number;
  /** Safe to quote in a header. */
  filename: string;
  contentType: string;
}

/** The local counterpart of presigned links: `/downloads/TOKEN`, where the token is the only credential. */
export interface Downloads {
  link(bucket: BucketName, key: string, options: DownloadOptions): string;
  /** Undefined if the token is forged or has expired, or its object is gone. */
  open(token: string): Promise<Download | undefined>;
}

type Grant = [bucket: BucketName, key: string, filename: string, contentType: string, expiresAt: number];

export function createDownloads(
  rootOf: (bucket: BucketName) => string,
  secret: Buffer,
  clock: Clock,
): Downloads {
  const signed = (payload: string) =>
    `${payload}.${createHmac("sha256", secret).update(payload).digest("base64url")}`;

  return {
    link(bucket, key, { filename, contentType, expiresInSeconds }) {
      const expiresAt = clock.now() + expiresInSeconds * secondMs;
      const grant: Grant = [bucket, key, quotableName(filename), contentType, expiresAt];
      return `/downloads/${signed(Buffer.from(JSON.stringify(grant)).toString("base64url"))}`;
    },

    async open(token) {
      const [payload = ""] = token.split(".");
      const [given, expected] = [Buffer.from(token), Buffer.from(signed(payload))];
      if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
      const [bucket, key, filename, contentType, expiresAt]: Grant = JSON.parse(
        Buffer.from(payload, "base64url").toString(),
      );
      if (clock.now() >= expiresAt) return undefined;
      const opened = await openObject(objectPath(rootOf(bucket), key));
      return opened && { body: opened.file.createReadStream(), size: opened.size, filename, contentType };
    },
  };
}
