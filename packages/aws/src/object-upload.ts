import { setTimeout as sleep } from "node:timers/promises";
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import type { PutOutcome } from "@trajectory/core/ports";
import { failAs, statusOf } from "./faults.ts";
import { type ObjectName, uploadChecksum } from "./s3.ts";

const fail = failAs("S3");

/** S3 takes 10,000 parts, so an object may reach 78 GiB. */
const partBytes = 8 * 1024 * 1024;
/** How often to try a conditional PUT that S3 answers with 409 because another is in flight. */
const raceAttemptsMax = 4;
const raceWaitMs = 50;

export async function createFromBytes(
  client: S3Client,
  name: ObjectName,
  Body: Uint8Array,
): Promise<PutOutcome> {
  for (let attempt = 1; ; attempt++) {
    try {
      await client.send(new PutObjectCommand({ ...name, ...uploadChecksum, Body, IfNoneMatch: "*" }));
      return "stored";
    } catch (error) {
      if (statusOf(error) === 412) return "taken";
      if (statusOf(error) !== 409 || attempt === raceAttemptsMax) fail(error);
      await sleep(raceWaitMs * attempt);
    }
  }
}

/** Holds one part in memory. A body smaller than a part costs one request. */
export async function createFromStream(
  client: S3Client,
  name: ObjectName,
  body: AsyncIterable<Uint8Array>,
): Promise<PutOutcome> {
  let UploadId: string | undefined;
  const Parts: CompletedPart[] = [];
  try {
    for await (const Body of inParts(body)) {
      if (!UploadId && Body.length < partBytes) return await createFromBytes(client, name, Body);
      if (Body.length === 0) break;
      const start = new CreateMultipartUploadCommand({ ...name, ...uploadChecksum });
      UploadId ??= (await client.send(start).catch(fail)).UploadId;
      const PartNumber = Parts.length + 1;
      const part = new UploadPartCommand({ ...name, ...uploadChecksum, UploadId, PartNumber, Body });
      const { ETag, ChecksumCRC32 } = await client.send(part).catch(fail);
      Parts.push({ PartNumber, ETag, ChecksumCRC32 });
    }
    try {
      const input = { ...name, UploadId, MultipartUpload: { Parts }, IfNoneMatch: "*" };
      await client.send(new CompleteMultipartUploadCommand(input));
    } catch (error) {
      // After a 409 the upload must start over, which only the caller can do: it has the body's source.
      return statusOf(error) === 412 ? "taken" : fail(error);
    }
    UploadId = undefined;
    return "stored";
  } finally {
    // If this fails too, the bucket's lifecycle rule clears the parts.
    if (UploadId) await client.send(new AbortMultipartUploadCommand({ ...name, UploadId })).catch(() => {});
  }
}

/** Parts of at least `partBytes`, then a last one that is smaller and may be empty. */
async function* inParts(body: AsyncIterable<Uint8Array>): AsyncIterable<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size < partBytes) continue;
    size = 0;
    yield Buffer.concat(chunks.splice(0));
  }
  yield Buffer.concat(chunks);
}
