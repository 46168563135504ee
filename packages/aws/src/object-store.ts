import {
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  type ListObjectVersionsOutput,
  PutObjectCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import type { ByteRange, ObjectStore } from "@trajectory/core/ports";
import { batchFault, failAs, nameOf, statusOf } from "./faults.ts";
import { createFromBytes, createFromStream } from "./object-upload.ts";
import { type ObjectName, uploadChecksum } from "./s3.ts";

const fail = failAs("S3");

/** The SDK's timeout ends with the response's headers. This one covers the body too. */
const readMsMax = 25_000;

export function createObjectStore(client: S3Client, Bucket: string): ObjectStore {
  return {
    create: (Key, body) =>
      body instanceof Uint8Array
        ? createFromBytes(client, { Bucket, Key }, body)
        : createFromStream(client, { Bucket, Key }, body),

    async replace(Key, Body) {
      await client.send(new PutObjectCommand({ Bucket, Key, Body, ...uploadChecksum })).catch(fail);
    },

    get: (Key, range) => read(client, { Bucket, Key }, range),

    async *list(Prefix, StartAfter) {
      let ContinuationToken: string | undefined;
      do {
        const input = { Bucket, Prefix, StartAfter, ContinuationToken };
        const page = await client.send(new ListObjectsV2Command(input)).catch(fail);
        for (const { Key = "", Size = 0, LastModified } of page.Contents ?? [])
          yield { key: Key, size: Size, modifiedAt: Number(LastModified) };
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
    },

    async delete(Key) {
      await client.send(new DeleteObjectCommand({ Bucket, Key })).catch(fail);
    },

    erase: (prefix) =>
      eraseVersions(client, Bucket, prefix, (page) => [
        ...(page.Versions ?? []),
        ...(page.DeleteMarkers ?? []),
      ]),

    // Delete markers stay: removing one before the version under it would bring that version back.
    eraseOldVersions: (prefix) =>
      eraseVersions(
        client,
        Bucket,
        prefix,
        (page) => page.Versions?.filter(({ IsLatest }) => IsLatest === false) ?? [],
      ),

    async downloadUrl(Key, options) {
      const { presignDownload } = await import("./object-link.ts");
      return presignDownload(client, { Bucket, Key }, options);
    },
  };
}

async function read(client: S3Client, name: ObjectName, range?: ByteRange): Promise<Buffer | undefined> {
  // HTTP has no empty range, so that one asks for a byte and drops it.
  const Range = range && `bytes=${range.offset}-${range.offset + Math.max(range.length, 1) - 1}`;
  try {
    const abortSignal = AbortSignal.timeout(readMsMax);
    const { Body } = await client.send(new GetObjectCommand({ ...name, Range }), { abortSignal });
    const chunks: Buffer[] = [];
    for await (const chunk of Body as AsyncIterable<Buffer>) chunks.push(chunk);
    return Buffer.concat(chunks).subarray(0, range?.length);
  } catch (error) {
    if (statusOf(error) === 416) return Buffer.alloc(0);
    return nameOf(error) === "NoSuchKey" ? undefined : fail(error);
  }
}

/** A page from which versions were chosen is listed again, because the one that its marker names may just have been deleted. */
async function eraseVersions(
  client: S3Client,
  Bucket: string,
  Prefix: string,
  choose: (page: ListObjectVersionsOutput) => { Key?: string; VersionId?: string }[],
): Promise<void> {
  let from = {};
  for (let more = true; more; ) {
    const page = await client.send(new ListObjectVersionsCommand({ Bucket, Prefix, ...from })).catch(fail);
    more = page.IsTruncated === true;
    const versions = choose(page);
    if (versions.length === 0) {
      // Only `IsTruncated` marks the end: a page may be short by any amount.
      from = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
      continue;
    }
    const Delete = { Objects: versions.map(({ Key, VersionId }) => ({ Key, VersionId })), Quiet: true };
    const { Errors: [refusal] = [] } = await client
      .send(new DeleteObjectsCommand({ Bucket, Delete }))
      .catch(fail);
    if (refusal) throw batchFault("S3", refusal);
  }
}
