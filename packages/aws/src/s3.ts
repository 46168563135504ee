import { S3Client } from "@aws-sdk/client-s3";
import { type Connection, clientSettings, stoppable } from "./connection.ts";

/** One object in a bucket, as S3's commands name it. */
export interface ObjectName {
  Bucket: string;
  Key: string;
}

/** Object Lock refuses an upload without a checksum. */
export const uploadChecksum = { ChecksumAlgorithm: "CRC32" } as const;

/** Longer than for other services, because a request can carry 8 MiB. */
const requestMsMax = 8000;

export function connectS3(connection: Connection = {}): S3Client {
  const client = new S3Client({
    ...clientSettings(connection, requestMsMax),
    forcePathStyle: connection.endpoint !== undefined,
    // Most reads are ranges, which have no checksum, and what is read carries gzip's own.
    responseChecksumValidation: "WHEN_REQUIRED",
  });
  return stoppable(client, connection);
}
