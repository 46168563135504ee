import { GetObjectCommand, type S3Client } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import type { DownloadOptions } from "@trajectory/core/ports";
import { quotableName } from "./download-name.ts";
import { failAs } from "./faults.ts";
import type { ObjectName } from "./s3.ts";

export function presignDownload(
  client: S3Client,
  name: ObjectName,
  options: DownloadOptions,
): Promise<string> {
  const command = new GetObjectCommand({
    ...name,
    ResponseContentType: options.contentType,
    ResponseContentDisposition: `attachment; filename="${quotableName(options.filename)}"`,
  });
  return getSignedUrl(client, command, { expiresIn: options.expiresInSeconds }).catch(failAs("S3"));
}
