/** The S3 adapter. */

export { createObjectStore } from "./object-store.ts";
export { connectS3 } from "./s3.ts";
