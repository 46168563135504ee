import { afterEach, expect, it } from "vitest";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

let data: string;
afterEach(() => removeFolder(data));

it("takes an event for a duplicate when only the masks have changed since it was stored", async () => {
  data = await temporaryFolder();
  const key = `AB${"SK"}${"a1B2".repeat(32)}`;
  const event = (result: string) => ({ id: "e", type: "tool.result", data: { result } });
  const sent = event(`ACME-123456 has ${key}`);
  const badge = { name: "badge", pattern: String.raw`ACME-\d{6}` };

  const before = await startTestServer({
    data,
    config: { redaction: { skip: ["bedrock_key"], patterns: [badge] } },
  });
  await before.api.append("s", sent);
  await before.close();

  const after = await startTestServer({
    data,
    config: { redaction: { patterns: [{ ...badge, name: "staff" }] } },
  });
  try {
    expect((await after.api.append("s", sent)).body.events).toMatchObject([
      { id: "e", seq: 2, duplicate: true },
    ]);
    expect((await after.api.append("s", event(`ACME-123456 lost ${key}`))).body.code).toBe(
      "event_id_conflict",
    );
    expect((await after.api.get("/v1/sessions/s/events")).text).toContain(`[REDACTED:badge] has ${key}`);
  } finally {
    await after.close();
  }
});
