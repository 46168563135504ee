import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Clock, ObjectStore } from "@trajectory/core/ports";
import { createFolderStore, openFileWriter } from "@trajectory/local";
import type { Answer, AwsRequest, Call } from "./call.ts";

const element = (name: string, content: unknown) => `<${name}>${content}</${name}>`;
export const s3Error = (status: number, code: string): Answer => ({
  status,
  body: element("Error", element("Code", code)),
});

/** As much of S3's HTTP API as the adapter uses, over folders. The contract suite runs that adapter on MinIO. */
export async function openS3(folder: string, clock: Clock): Promise<(request: AwsRequest) => Call> {
  const writer = await openFileWriter(folder);
  const uploads = new Map<string, Buffer[]>();

  return (request) => {
    const { method, url, body } = request;
    const [bucket, ...path] = decodeURIComponent(url.pathname).slice(1).split("/");
    const key = path.join("/");
    const store = createFolderStore({ root: join(folder, bucket), writer, clock });
    const query = url.searchParams;
    const uploadId = query.get("uploadId");
    const on = (action: string, keys: string[], perform: () => Promise<Answer>): Call => ({
      needs: keys.map((name) => ({ action: `s3:${action}`, resource: `arn:${bucket}${name && `/${name}`}` })),
      perform,
    });
    const done = (work: unknown) => Promise.resolve(work).then(() => ({}));

    if (query.has("list-type")) return on("ListBucket", [""], () => list(store, query, "Contents"));
    if (query.has("versions")) return on("ListBucketVersions", [""], () => list(store, query, "Version"));
    if (query.has("delete")) {
      const keys = [...body.toString().matchAll(/<Key>(.*?)<\/Key>/g)].map((match) => match[1]);
      return on("DeleteObjectVersion", keys, () => done(Promise.all(keys.map(store.delete))));
    }
    if (query.has("uploads")) {
      const id = randomUUID();
      uploads.set(id, []);
      return on("PutObject", [key], async () => ({ body: element("Result", element("UploadId", id)) }));
    }
    if (uploadId && method === "PUT")
      return on("PutObject", [key], () => done(uploads.get(uploadId).push(body)));
    if (uploadId && method === "POST")
      return on("PutObject", [key], () =>
        put(store, key, { ...request, body: Buffer.concat(uploads.get(uploadId)) }),
      );
    if (uploadId) return on("AbortMultipartUpload", [key], () => done(uploads.delete(uploadId)));
    if (method === "PUT") return on("PutObject", [key], () => put(store, key, request));
    if (method === "DELETE") return on("DeleteObject", [key], () => done(store.delete(key)));
    return on("GetObject", [key], () => get(store, key, request.headers.range));
  };
}

async function list(store: ObjectStore, query: URLSearchParams, entry: string): Promise<Answer> {
  const entries = [];
  for await (const { key, size, modifiedAt } of store.list(
    query.get("prefix") ?? "",
    query.get("start-after") ?? "",
  )) {
    const fields = {
      Key: key,
      Size: size,
      LastModified: new Date(modifiedAt).toISOString(),
      VersionId: "null",
    };
    entries.push(
      element(
        entry,
        Object.entries(fields)
          .map(([name, value]) => element(name, value))
          .join(""),
      ),
    );
  }
  return { body: element("Result", entries.join("")) };
}

async function put(store: ObjectStore, key: string, { method, headers, body }: AwsRequest): Promise<Answer> {
  const outcome = await (headers["if-none-match"] ? store.create(key, body) : store.replace(key, body));
  if (outcome === "taken") return s3Error(412, "PreconditionFailed");
  return method === "POST" ? { body: element("Result", element("Key", key)) } : {};
}

async function get(store: ObjectStore, key: string, range?: string): Promise<Answer> {
  const [first, last] = range?.match(/\d+/g).map(Number) ?? [];
  const body = await store.get(key, range && { offset: first, length: last - first + 1 });
  return body ? { body } : s3Error(404, "NoSuchKey");
}
