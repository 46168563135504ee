import { deepEqual, equal, ok } from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { buffer, text } from "node:stream/consumers";
import { chainHash, genesisHash, splitRecords } from "@trajectory/core/events";
import type { EventInput } from "@trajectory/sdk";
import { gzipBytesMin } from "@trajectory/sdk/internal";
import { type Check, eventually, project, waitSeconds } from "./run.ts";

const params = { action: "edit", path: "notes.md" };
const opening: EventInput[] = [
  { id: "ask", type: "user.message", data: { content: "Tidy notes.md: ação, 測試, 😀" } },
  { id: "edit", type: "tool.call", data: { tool: "file_edit", params } },
];

/** In order: each goes on with the session that the one before it left. */
export const sessionChecks: Check[] = [
  {
    name: "events are stored once and read back",
    async run({ agent, sessionId }) {
      const session = await agent.createSession({ id: sessionId, title: "Smoke test", project });
      await session.append(opening);
      ok((await session.append(opening)).events.every(({ duplicate }) => duplicate));
      const events = await session.getTrajectory({ after: 1 });
      deepEqual(
        events.map(({ id, type, data }) => ({ id, type, data })),
        opening,
      );
    },
  },
  {
    name: "an approval is listed, decided and heard by the waiting agent",
    async run({ admin, agent, sessionId }) {
      const session = agent.session(sessionId);
      const decide = async (): Promise<void> => {
        const { id } = await eventually("The request was not listed", async () => {
          for await (const item of admin.listApprovals()) if (item.sessionId === sessionId) return item;
        });
        await admin.session(sessionId).decide(id, "allowed");
      };
      const request = { tool: "file_edit", params, toolCallId: "edit" };
      const [verdict] = await Promise.all([
        session.requestApproval(request, { wait: waitSeconds * 2 }),
        decide(),
      ]);
      ok(verdict.allowed);
      await session.append({ type: "tool.result", data: { toolCallId: "edit", status: "success" } });
      deepEqual((await session.getReport()).files_modified, [params.path]);
    },
  },
  {
    name: "the recorder delivers a batch large enough for object storage",
    async run({ agent, sessionId }) {
      const recorder = agent.recorder(sessionId);
      const payloads = Array.from({ length: 100 }, () => randomBytes(1000).toString("hex"));
      for (const payload of payloads) recorder.record({ type: "custom", data: { name: "smoke", payload } });
      ok(await recorder.close(), "The events were not delivered.");
      const events = await agent.session(sessionId).getTrajectory({ eventType: "custom", pageSize: 40 });
      ok(events.map(({ data }) => data.payload).join() === payloads.join(), "They read back differently.");
    },
  },
  {
    name: "a gzipped append arrives intact",
    async run({ agent, sessionId }) {
      const session = agent.session(sessionId);
      const data = { name: "smoke", payload: "ação ".repeat(gzipBytesMin) };
      await session.append({ type: "custom", data });
      deepEqual((await session.getTrajectory({ eventType: "custom" })).at(-1)?.data, data);
    },
  },
  {
    name: "the session list catches up with the log",
    async run({ agent, sessionId }) {
      const { head } = await agent.getSession(sessionId);
      await eventually("The list did not show the last event", async () => {
        for await (const listed of agent.listSessions({ q: sessionId }))
          if (listed.head.hash === head.hash) return listed;
      });
    },
  },
  {
    name: "fork, restore, state and context",
    async run({ agent, sessionId }) {
      const fork = await agent.session(sessionId).fork({ afterEvent: "edit", id: `${sessionId}-fork` });
      deepEqual(
        (await fork.getState()).openCalls.map(({ id }) => id),
        ["edit"],
      );
      await fork.restore({ toEvent: "ask" });
      deepEqual(
        (await fork.getContext()).messages.map(({ role }) => role),
        ["user"],
      );
    },
  },
  {
    name: "exports download, also by link, and hash to the head",
    async run({ agent, sessionId }) {
      const session = await agent.getSession(sessionId);
      const records = splitRecords(await buffer(session.export("jsonl", { store: true })), 1);
      equal(
        records.reduce((hash, { bytes }) => chainHash(hash, bytes), genesisHash),
        session.head.hash,
      );
      for (const format of ["json", "markdown", "csv"] as const) {
        ok(
          (await text(session.export(format))).includes("ação, 測試, 😀"),
          `The ${format} export lost text.`,
        );
      }
    },
  },
];
