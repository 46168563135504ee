import { expect, it } from "vitest";
import { commitAt } from "../../../test/contract/commit-contract.ts";
import { commitToItem } from "../src/commit-item.ts";
import { createObjectStore } from "../src/object-store.ts";
import { answering, dynamoError } from "./answering.ts";

const s3Error = (code) => `<Error><Code>${code}</Code><Message>refused</Message></Error>`;

it.each([
  [400, "ThrottlingException", "overloaded", "storage_throttled"],
  [400, "AccessDeniedException", "unavailable", "storage_access_denied"],
  [400, "ValidationException", "failed", "storage_refused"],
  [400, "ExpiredTokenException", "unavailable", "storage_unavailable"],
  [500, "InternalServerError", "unavailable", "storage_unavailable"],
])("reports DynamoDB's %i %s as %s, without AWS's own words", async (status, name, kind, code) => {
  const { commits } = await answering([status, dynamoError(name)]);
  const error = await commits.put(commitAt("s", 1)).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind, code, cause: { name } });
  expect(error.message).not.toContain("arn:");
});

it("reads consistently, and past an empty page that has a successor", async () => {
  const { commits, requests } = await answering(
    [200, JSON.stringify({ Items: [], LastEvaluatedKey: { p: { S: "s" }, n: { N: "4" } } })],
    [200, JSON.stringify({ Items: [] })],
  );
  expect(await commits.query({ sessionId: "s" })).toEqual({ commits: [], more: false });
  expect(JSON.parse(requests[1].body)).toMatchObject({
    ConsistentRead: true,
    ExclusiveStartKey: { n: { N: "4" } },
  });
});

it("leaves out of a commit's item what the commit does not have", () => {
  expect(Object.keys(commitToItem(commitAt("s", 1))).join("")).toBe("pnvlhtkzojb");
});

it("tries a conditional upload again when S3 reports a race, with the checksum that Object Lock needs", async () => {
  const { objects, requests } = await answering(
    [409, s3Error("ConditionalRequestConflict")],
    [412, s3Error("PreconditionFailed")],
  );
  expect(await objects.create("a", Buffer.from("a"))).toBe("taken");
  expect(requests[1].headers).toMatchObject({ "if-none-match": "*", "x-amz-checksum-crc32": "6Le+Qw==" });
});

it.each([
  [403, "AccessDenied", "storage_access_denied"],
  [404, "NoSuchBucket", "storage_unavailable"],
  [400, "InvalidArgument", "storage_refused"],
  [503, "SlowDown", "storage_throttled"],
])("does not take S3's %i %s for a missing object", async (status, name, code) => {
  const { objects } = await answering([status, s3Error(name)]);
  await expect(objects.get("a")).rejects.toMatchObject({ code });
});

it("does not call an erasure done when S3 refused one version", async () => {
  const { objects } = await answering(
    [200, "<ListVersionsResult><Version><Key>a</Key><VersionId>1</VersionId></Version></ListVersionsResult>"],
    [200, `<DeleteResult>${s3Error("AccessDenied")}</DeleteResult>`],
  );
  await expect(objects.erase("a")).rejects.toMatchObject({ code: "storage_access_denied" });
});

it("erases past an empty page that has a successor", async () => {
  const listing = (content) => [200, `<ListVersionsResult>${content}</ListVersionsResult>`];
  const { objects, requests } = await answering(
    listing("<IsTruncated>true</IsTruncated><NextKeyMarker>a1</NextKeyMarker>"),
    listing("<Version><Key>a2</Key><VersionId>7</VersionId></Version>"),
    [200, "<DeleteResult></DeleteResult>"],
  );
  await objects.erase("a");
  expect(requests[1].url).toContain("key-marker=a1");
  expect(requests[2].body).toContain("<Key>a2</Key><VersionId>7</VersionId>");
});

it("sends each of several calls at once to its own bucket", async () => {
  const { s3, requests } = await answering([200, ""]);
  const buckets = ["data", "exports", "checkpoints"];
  await Promise.all(buckets.map((name) => createObjectStore(s3, name).replace(name, Buffer.from("a"))));
  const paths = requests.map(({ url }) => url.split("?")[0]);
  expect(paths.sort()).toEqual(buckets.map((name) => `/${name}/${name}`).sort());
});

it.each([
  { kind: "inline", bytes: new Uint8Array([9, 0, 255, 254, 9]).subarray(1, 4) },
  { kind: "object", key: 'a/"é".gz', size: 70_000 },
  { kind: "tombstone", actor: "key:admin" },
])("puts a commit of kind $kind only on the condition that its slot is free", async (body) => {
  const { commits, requests } = await answering([200, "{}"]);
  expect(await commits.put(commitAt("s", 1, { body }))).toBe("stored");
  expect(requests.map((request) => JSON.parse(request.body).ConditionExpression)).toEqual([
    "attribute_not_exists(p)",
  ]);
});

it("takes a failed condition for an answer, and pays for no second put", async () => {
  const { commits, requests } = await answering([400, dynamoError("ConditionalCheckFailedException")]);
  expect(await commits.put(commitAt("s", 1))).toBe("taken");
  expect(requests).toHaveLength(1);
});

it.each([
  ["throttling", 400, dynamoError("ThrottlingException")],
  ["a server's error", 500, dynamoError("InternalServerError")],
  ["a proxy's page", 502, "<html>"],
  ["a dropped connection", 0, ""],
])("sends a put again after %s", async (_, status, body) => {
  const { commits, requests } = await answering([status, body], [200, "{}"]);
  expect(await commits.put(commitAt("s", 1))).toBe("stored");
  expect(requests.map(({ body }) => JSON.parse(body).Item.n.N)).toEqual(["1", "1"]);
});

it("does not take a proxy's page for a stored commit", async () => {
  const { commits } = await answering([200, "<html>"]);
  await expect(commits.put(commitAt("s", 1))).rejects.toMatchObject({ kind: "unavailable" });
});

it("sends neither a retry nor a new call once its connection's signal has aborted", async () => {
  const { commits, objects, requests, server, lifetime } = await answering([
    500,
    dynamoError("InternalServerError"),
  ]);
  server.on("request", (_, response) => response.on("finish", () => lifetime.abort()));
  await expect(commits.put(commitAt("s", 1))).rejects.toMatchObject({ kind: "unavailable" });
  await expect(commits.query({ sessionId: "s" })).rejects.toMatchObject({ kind: "unavailable" });
  await expect(objects.create("a", Buffer.from("a"))).rejects.toMatchObject({ kind: "unavailable" });
  expect(requests).toHaveLength(1);
});
