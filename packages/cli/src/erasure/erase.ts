import { text as readAll } from "node:stream/consumers";
import { limits, plural } from "@trajectory/core";
import type {
  ErasurePreview,
  ErasureStatus,
  ErasureSummary,
  NamedEvents,
  TextHit,
} from "@trajectory/core/erasure";
import type { DSHClient } from "@trajectory/sdk";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { resolveEvent } from "../sessions/event-reference.ts";
import { confirm } from "../terminal/confirm.ts";
import { print, printJson, printResult, wantsJson, warn } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { table } from "../terminal/table.ts";
import { UsageError } from "../usage.ts";
import { describeStatus, showStatus } from "./status.ts";

export interface EraseOptions {
  text?: string;
  reason?: string;
  dryRun?: boolean;
  yes?: boolean;
  status?: string | true;
}

interface Found {
  events: Pick<TextHit, "sessionId" | "eventId">[];
  /** Events in which the text will stay, and sessions that may hold it unseen. */
  staying: TextHit[];
  unreadable: string[];
}

/** Erases exactly the events that it showed. */
export async function erase(
  sessionId: string | undefined,
  references: string[],
  options: EraseOptions,
  command: Command,
): Promise<void> {
  const { reason = "", dryRun, yes, status } = options;
  const asked = [sessionId, options.text, status].filter((given) => given !== undefined);
  if (asked.length !== 1 || (sessionId !== undefined && references.length === 0))
    throw new UsageError("Name a session and its events, or give --text, or give --status.");
  if (status !== undefined) return showStatus(status, command);
  if (options.text === "-" && !yes && !dryRun)
    throw new UsageError("With the text on stdin, the command cannot ask. Pass --dry-run, and then --yes.");
  const text = options.text === "-" ? (await readAll(process.stdin)).replace(/\r?\n$/, "") : options.text;
  if (!dryRun) checkReason(reason, text);

  const client = connect(command);
  const found =
    text === undefined ? await named(client, sessionId ?? "", references) : await holding(client, text);
  const batches = inBatches(found.events);
  const preview = await previewOf(client, batches);
  const { staying, unreadable } = found;
  const plan = [
    describePreview(preview),
    ...(text === undefined ? describeRepeats(preview) : []),
    ...describeLeft(found),
  ].join("\n");
  if (dryRun) return printResult(command, { ...preview, staying, unreadable }, () => plan);
  (wantsJson(command) ? warn : print)(plan);
  const held = preview.sessions.flatMap(({ id, held }) => (held ? [id] : []));
  if (held.length > 0)
    throw new Error(`Nothing was erased, because of the legal hold on ${held.join(", ")}.`);

  const erasures: ErasureStatus[] = [];
  if (preview.sessions.length > 0) {
    if (!yes && !(await confirm("This cannot be undone. Go on?")))
      throw new Error("Nothing was erased. Answer y, or pass --yes.");
    for (const sessions of batches) {
      const erasure = await client.request<ErasureStatus>("POST", "/v1/erasures", {
        body: { sessions, reason, text },
        idempotent: true,
      });
      erasures.push(erasure);
      if (!wantsJson(command)) print(`\n${describeStatus(erasure)}`);
    }
  } else await requireNoneUnfinished(client);
  if (wantsJson(command)) printJson({ erasures, staying, unreadable });
  if (staying.length + unreadable.length > 0)
    throw new Error("The text may still be in the log, as listed above.");
}

/** Events that read as stubs may still be in a title or an export, if their erasure was cut short. */
async function requireNoneUnfinished(client: DSHClient): Promise<void> {
  for await (const { id, state } of client.list<ErasureSummary>("/v1/erasures", "erasures"))
    if (state === "unfinished")
      throw new Error(
        `Erasure ${id} is unfinished. \`trajectory erase --status ${id}\` says what it waits for.`,
      );
}

function checkReason(reason: string, text: string | undefined): void {
  const charsMax = limits.erasureReasonCharsMax;
  if (reason.trim() === "" || reason.length > charsMax)
    throw new UsageError(
      `Give --reason, in at most ${charsMax} characters. It is kept in the ledger for good.`,
    );
  if (text && reason.toLowerCase().includes(text.toLowerCase()))
    throw new UsageError("The reason holds the text that is to be erased, and a reason is kept for good.");
}

async function named(client: DSHClient, sessionId: string, references: string[]): Promise<Found> {
  const session = client.session(sessionId);
  const events: Found["events"] = [];
  for (const reference of references)
    events.push({ sessionId, eventId: await resolveEvent(session, reference) });
  return { events, staying: [], unreadable: [] };
}

function holding(client: DSHClient, text: string): Promise<Found> {
  type Page = { events: TextHit[]; unreadable: string[]; nextCursor: string | null };
  return withProgress("Reading every session", async (progress) => {
    const found: Found = { events: [], staying: [], unreadable: [] };
    for (let cursor: string | null | undefined; cursor !== null; ) {
      const page: Page = await client.request("POST", "/v1/erasures/search", {
        body: { text, cursor },
        idempotent: true,
      });
      found.events.push(...page.events.filter(({ erasable }) => erasable));
      found.staying.push(...page.events.filter(({ stays }) => stays));
      found.unreadable.push(...page.unreadable);
      progress.update(found.events.length);
      cursor = page.nextCursor;
    }
    return found;
  });
}

/** As many requests as the limits call for. */
function inBatches(events: Found["events"]): NamedEvents[][] {
  const batches: NamedEvents[][] = [];
  let batch: NamedEvents[] = [];
  let count = 0;
  for (const { sessionId, eventId } of events) {
    const isFull =
      count === limits.erasureEventsMax ||
      (batch.length === limits.erasureSessionsMax && batch.at(-1)?.sessionId !== sessionId);
    if (isFull) [batch, count] = [[], 0];
    if (count++ === 0) batches.push(batch);
    if (batch.at(-1)?.sessionId !== sessionId) batch.push({ sessionId, eventIds: [] });
    batch.at(-1)?.eventIds.push(eventId);
  }
  return batches;
}

/** An event and its copy may be in different batches, and is shown once. */
async function previewOf(client: DSHClient, batches: NamedEvents[][]): Promise<ErasurePreview> {
  const events = new Map<string, ErasurePreview["events"][number]>();
  const sameCall = new Map<string, ErasurePreview["sameCall"][number]>();
  const holders = new Map<string, ErasurePreview["sessions"][number]>();
  for (const sessions of batches) {
    const preview = await client.request<ErasurePreview>("POST", "/v1/erasures/preview", {
      body: { sessions },
      idempotent: true,
    });
    for (const event of preview.events) events.set(`${event.sessionId} ${event.seq}`, event);
    for (const event of preview.sameCall) sameCall.set(`${event.sessionId} ${event.seq}`, event);
    for (const session of preview.sessions) {
      const before = holders.get(session.id)?.events ?? 0;
      holders.set(session.id, { ...session, events: Math.min(before + session.events, events.size) });
    }
  }
  for (const going of events.keys()) sameCall.delete(going);
  return { events: [...events.values()], sameCall: [...sameCall.values()], sessions: [...holders.values()] };
}

function describePreview({ events, sessions }: ErasurePreview): string {
  if (events.length === 0) return "No event that can be erased holds the text.";
  if (sessions.length === 0) return "Already erased. `trajectory erase --status` says what is left to do.";
  const rows = table(events, [
    { title: "SESSION", value: ({ sessionId }) => sessionId },
    { title: "SEQ", value: ({ seq }) => seq, align: "right" },
    { title: "ID", value: ({ id }) => id },
    { title: "TYPE", value: ({ type }) => type },
    { title: "CONTENT", value: ({ excerpt }) => excerpt ?? "(erased)", charsMax: 60 },
  ]);
  const origins = new Set(events.map(({ sessionId }) => sessionId));
  const holders = sessions.map(({ id }) => (origins.has(id) ? id : `${id} (a fork's copy)`));
  return `This erases ${plural(events.length, "event")}:\n${rows}\nFrom ${plural(sessions.length, "session")}: ${holders.join(", ")}`;
}

const describeRepeats = ({ sameCall }: ErasurePreview): string[] => [
  ...sameCall.map(
    ({ sessionId, seq, type }) =>
      `Event ${seq} of ${sessionId} (${type}) holds the same call's params, and stays. Name it too, or use --text.`,
  ),
  "Other events may repeat this content, since agents often log a text twice. --text finds them all.",
];

const describeLeft = ({ staying, unreadable }: Found): string[] => [
  ...staying.map(
    ({ sessionId, seq }) =>
      `The text will stay in event ${seq} of ${sessionId}, in a part that is never erased.`,
  ),
  ...unreadable.map(
    (id) => `Session ${id} is damaged and could not be read to its end, so it may hold the text.`,
  ),
];
