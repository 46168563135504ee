import { createHmac, hash } from "node:crypto";
import { expect, it } from "vitest";
import { commitAt } from "../../../test/contract/commit-contract.ts";
import { awsLimits } from "../src/limits.ts";
import { answering, credentials, dynamoError } from "./answering.ts";

const fromAws = { "x-amzn-requestid": "1" };
const ok = [200, "{}", fromAws];
const senders = (requests) =>
  requests.map(({ headers }) => (headers["amz-sdk-invocation-id"] ? "sdk" : "copy"));

/** Signature Version 4 of the request as it arrived. No emulator checks it. */
function authorizationFor({ url, headers, body }) {
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1];
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = ["POST", url, "", lines.join(""), names, hash("sha256", body)].join("\n");
  const time = headers["x-amz-date"];
  const scope = [time.slice(0, 8), "eu-west-1", "dynamodb", "aws4_request"];
  const toSign = ["AWS4-HMAC-SHA256", time, scope.join("/"), hash("sha256", canonical)].join("\n");
  const signature = [...scope, toSign]
    .reduce(
      (key, part) => createHmac("sha256", key).update(part).digest(),
      `AWS4${credentials.secretAccessKey}`,
    )
    .toString("hex");
  return `AWS4-HMAC-SHA256 Credential=test/${scope.join("/")}, SignedHeaders=${names}, Signature=${signature}`;
}

it.each([
  { kind: "inline", bytes: new Uint8Array([9, 0, 255, 254, 9]).subarray(1, 4) },
  { kind: "object", key: 'a/"é".gz', size: 70_000 },
  { kind: "tombstone", actor: "key:admin" },
])("sends a copy that says what the SDK's request says, for a commit of kind $kind", async (body) => {
  const { commits, requests } = await answering(ok);
  const access = { owner: "oidc:https://id.example:Łódź", project: "測試\\😀", parentOwner: "key:a" };
  const commit = commitAt("s", 1, { body, access, lastRestore: 1 });
  expect([await commits.put(commit), await commits.put(commit)]).toEqual(["stored", "stored"]);
  expect(senders(requests)).toEqual(["sdk", "copy"]);

  const [original, copy] = requests;
  expect([copy.url, JSON.parse(copy.body)]).toEqual([original.url, JSON.parse(original.body)]);
  for (const name of ["host", "content-type", "x-amz-target", "x-amz-security-token"]) {
    expect(copy.headers).toHaveProperty(name, original.headers[name]);
    expect(copy.headers.authorization).toContain(name);
  }
  for (const request of requests) expect(request.headers.authorization).toBe(authorizationFor(request));
});

it("takes a failed condition for an answer, and pays for no second put", async () => {
  const { commits, requests } = await answering(ok, [400, dynamoError("ConditionalCheckFailedException")]);
  await commits.put(commitAt("s", 1));
  expect(await commits.put(commitAt("s", 1))).toBe("taken");
  expect(senders(requests)).toEqual(["sdk", "copy"]);
});

it.each([
  ["throttling", 400, dynamoError("ThrottlingException")],
  ["a server's error", 500, dynamoError("InternalServerError")],
  ["a proxy's page", 502, "<html>"],
  ["a proxy's page that claims success", 200, "<html>"],
  ["a dropped connection", 0, ""],
])("leaves the put to the SDK after %s, and the next ones too", async (_, status, body) => {
  const { commits, requests } = await answering(ok, [status, body], ok);
  for (const first of [1, 2, 3]) expect(await commits.put(commitAt("s", first))).toBe("stored");
  expect(senders(requests)).toEqual(["sdk", "copy", "sdk", "sdk"]);
  expect(requests.map(({ body }) => JSON.parse(body).Item.n.N)).toEqual(["1", "2", "2", "3"]);
});

it("goes back to copies once the SDK has earned back its retries", async () => {
  const { commits, requests } = await answering(ok, [0, ""], ok);
  for (let first = 1; first <= awsLimits.putsAfterFault + 3; first++) await commits.put(commitAt("s", first));
  expect(senders(requests).slice(-2)).toEqual(["sdk", "copy"]);
});

it("reports a lasting refusal by its name", async () => {
  const { commits } = await answering(ok, [400, dynamoError("AccessDeniedException")]);
  await commits.put(commitAt("s", 1));
  await expect(commits.put(commitAt("s", 2))).rejects.toMatchObject({ code: "storage_access_denied" });
});

it("dates a copy by the clock that the SDK has learnt from AWS", async () => {
  const { commits, requests } = await answering([
    200,
    "{}",
    { ...fromAws, date: "Tue, 01 Jan 2002 12:00:00 GMT" },
  ]);
  for (const first of [1, 2]) await commits.put(commitAt("s", first));
  expect(senders(requests)).toEqual(["sdk", "copy"]);
  expect(requests[1].headers["x-amz-date"]).toMatch(/^20020101T/);
});
