import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { ListMultipartUploadsCommand, ListObjectVersionsCommand } from "@aws-sdk/client-s3";
import { commitToItem, connectDynamoDb } from "@trajectory/aws";
import { connectS3 } from "@trajectory/aws/s3";
import { type LocalBackends, openBackends } from "@trajectory/local";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { commitAt, commitContract } from "./commit-contract.ts";
import { loopback } from "./loopback.ts";
import { objectContract } from "./object-contract.ts";
import { rowContract } from "./row-contract.ts";

const { TRAJECTORY_TEST_DYNAMODB_URL: dynamodbUrl, TRAJECTORY_TEST_S3_URL: s3Url } = process.env;
const namePrefix = `t${randomUUID().slice(0, 8)}`;
let data: string;
let local: LocalBackends;

beforeAll(async () => {
  data = await mkdtemp(join(tmpdir(), "trajectory-contract-"));
  local = await openBackends({ data, dynamodbUrl, s3Url, namePrefix });
});

afterAll(async () => {
  await local.close();
  await rm(data, { recursive: true });
});

commitContract(() => local.backends);
rowContract(() => local.backends.catalog);
objectContract(() => local.backends.data);

it("gives a link that downloads an object with its name and type", async () => {
  const options = { filename: "s 1.csv", contentType: "text/csv; charset=utf-8", expiresInSeconds: 60 };
  await local.backends.exports.create("sessions/A/1", Buffer.from("a,b"));
  const url = await local.backends.exports.downloadUrl("sessions/A/1", options);
  if (s3Url) {
    const response = await fetch(url);
    expect(response.headers.get("content-disposition")).toBe('attachment; filename="s_1.csv"');
    expect([response.headers.get("content-type"), await response.text()]).toEqual([
      options.contentType,
      "a,b",
    ]);
  } else {
    const { body, ...download } = await local.downloads.open(url.replace("/downloads/", ""));
    expect(download).toEqual({ size: 3, filename: "s_1.csv", contentType: options.contentType });
    expect(await text(body)).toBe("a,b");
  }
});

it.each([
  ["of a later format", { v: { N: "2" } }, "unsupported_format"],
  ["without its hash", { h: { NULL: true } }, "corrupt_commit"],
])("refuses a commit item %s", async (_, changes, code) => {
  const sessionId = randomUUID();
  const Item = { ...commitToItem(commitAt(sessionId, 1)), ...changes };
  await connectDynamoDb(loopback(local.dynamodbUrl)).send(
    new PutItemCommand({ TableName: `${namePrefix}-log`, Item }),
  );
  await expect(local.backends.commits.query({ sessionId })).rejects.toMatchObject({ code });
});

describe.runIf(s3Url)("in S3", () => {
  const Bucket = `${namePrefix}-data`;

  it("erasing leaves no version and no delete marker", async () => {
    const { data: store } = local.backends;
    const versions = async () => {
      const page = await connectS3(loopback(s3Url)).send(
        new ListObjectVersionsCommand({ Bucket, Prefix: "gone/" }),
      );
      return [page.Versions?.length ?? 0, page.DeleteMarkers?.length ?? 0];
    };
    for (const body of ["1", "2"]) await store.replace("gone/a", Buffer.from(body));
    await store.delete("gone/a");
    expect(await versions()).toEqual([2, 1]);
    await store.erase("gone/");
    expect(await versions()).toEqual([0, 0]);
  });

  it("erasing old versions keeps what is current, and brings nothing back", async () => {
    const { data: store } = local.backends;
    for (const key of ["old/kept", "old/deleted", "older"])
      for (const body of ["1", "2"]) await store.replace(key, Buffer.from(body));
    await store.delete("old/deleted");
    await store.eraseOldVersions("old/");
    const page = await connectS3(loopback(s3Url)).send(
      new ListObjectVersionsCommand({ Bucket, Prefix: "old" }),
    );
    expect(page.Versions.map(({ Key }) => Key)).toEqual(["old/kept", "older", "older"]);
    expect([String(await store.get("old/kept")), await store.get("old/deleted")]).toEqual(["2", undefined]);
  });

  it("an upload that failed leaves no parts", async () => {
    const uploads = async () => {
      const command = new ListMultipartUploadsCommand({ Bucket, Prefix: "failed" });
      return (await connectS3(loopback(s3Url)).send(command)).Uploads?.length ?? 0;
    };
    async function* body() {
      yield Buffer.alloc(9 * 1024 * 1024);
      throw new Error(`${await uploads()} upload under way`);
    }
    await expect(local.backends.data.create("failed", body())).rejects.toThrow("1 upload under way");
    expect(await uploads()).toBe(0);
  });
});
