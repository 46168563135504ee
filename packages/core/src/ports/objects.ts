import type { PutOutcome } from "./outcome.ts";

export interface ObjectInfo {
  key: string;
  size: number;
  modifiedAt: number;
}

export interface ByteRange {
  offset: number;
  length: number;
}

export interface DownloadOptions {
  /** ASCII. */
  filename: string;
  contentType: string;
  expiresInSeconds: number;
}

/** A bucket. An object appears whole or not at all. */
export interface ObjectStore {
  /** Stores the object unless the key is taken. If `body` throws, nothing is stored and the error is passed on. */
  create(key: string, body: Uint8Array | AsyncIterable<Uint8Array>): Promise<PutOutcome>;
  /** Stores the object over any other. For derived data only. */
  replace(key: string, body: Uint8Array): Promise<void>;
  /** Undefined if there is no such object. A range that passes the end gives what there is, even nothing. */
  get(key: string, range?: ByteRange): Promise<Buffer | undefined>;
  /** The objects whose keys start with `prefix`, in key order, from after the key `after`. */
  list(prefix: string, after?: string): AsyncIterable<ObjectInfo>;
  /** A versioned bucket keeps the old version for a while. Deleting what is not there succeeds. */
  delete(key: string): Promise<void>;
  /** Deletes every version of every object whose key starts with `prefix`. */
  erase(prefix: string): Promise<void>;
  /** Deletes the old versions under `prefix`: what was deleted or replaced, and is still kept. */
  eraseOldVersions(prefix: string): Promise<void>;
  /** A link that needs no credential. It may be relative to the API's own address. */
  downloadUrl(key: string, options: DownloadOptions): Promise<string>;
}
