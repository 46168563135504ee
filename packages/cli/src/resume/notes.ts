/** What a resumed agent will find different from the moment that it resumes. */
import { plural, preview } from "@trajectory/core";
import { type Caller, localCaller } from "@trajectory/core/auth";
import type { Access, Line, RecordedEvent } from "@trajectory/core/events";
import { fileEffectOf, hasUnknownEffect, judge, SessionFold } from "@trajectory/core/session";
import { type AgentStore, attachmentsOf, type History, imagesOf } from "@trajectory/importers/resume";

const pathCharsMax = 1000;

export function notesOnHistory(
  history: History,
  { title, store }: { title: string; store: AgentStore },
): string[] {
  const { turns } = history;
  const calls = turns.flatMap((turn) => turn.calls);
  const parts = [
    ...turns.flatMap(({ texts }) => texts),
    ...calls.flatMap(({ event, arguments: text, answer }) => [{ event, text }, answer]),
  ];
  const count = (test: (part: (typeof parts)[number]) => unknown): number => parts.filter(test).length;
  let attachments = 0;
  for (const { event } of parts) {
    const held = attachmentsOf(event).length;
    const takesImages = held > 0 && store.takesImages && event?.type !== "agent.message";
    attachments += held - (takesImages ? imagesOf(event).length : 0);
  }
  const lostReasoning =
    history.hasSealedReasoning ||
    turns.some(({ thoughts }) => thoughts.some(({ event }) => !store.takesReasoning(history, event)));
  const masked = count(({ text }) => text.includes("[REDACTED:"));
  const cut = count(({ event }) => event?.data.overflow);
  const closed = calls.filter(({ answer }) => answer.standIn).length;
  const foreign = calls.filter(({ event }) => history.agentOf(event) !== store.agent).length;
  const lost = [
    masked && `the secrets that are masked in ${plural(masked, "event")}`,
    history.erasedEvents && plural(history.erasedEvents, "erased event"),
    cut && `the end of ${plural(cut, "event")} whose overflow is not on this line`,
    attachments && `${plural(attachments, "image")} or other attachments`,
    lostReasoning && "the model's reasoning",
    history.system && !store.takesSystemPrompt(history) && `the system prompt (${title} uses its own)`,
  ].filter(Boolean);
  return [
    lost.length > 0 && `Not carried: ${lost.join("; ")}.`,
    closed > 0 && `Closed ${plural(closed, "call")} that had no result, with a result that says so.`,
    foreign > 0 &&
      `The history has ${plural(foreign, "call")} of another agent's tools, which ${title} may not have.`,
  ].filter((note) => typeof note === "string");
}

/** Lists what was written by calls that the agent will not know of, or whose end it will not know. */
export function notesOnFiles(events: RecordedEvent[], line: Line, commit: string | undefined): string[] {
  const written = new Set<string>();
  let unknown = 0;
  const fold = new SessionFold(undefined, {
    call(call) {
      if (line.has(call.seq) && line.has(call.result?.seq ?? call.seq)) return;
      const judgement = judge(call);
      if (hasUnknownEffect(judgement)) unknown++;
      if (fileEffectOf(judgement) !== "failed") for (const path of judgement.paths) written.add(path);
    },
  });
  // Most of a long session is on the line, and only the calls that are answered off it need to be read.
  const answeredLater = new Set(
    events.filter(({ seq }) => !line.has(seq)).map(({ data }) => data.toolCallId),
  );
  for (const event of events) if (!line.has(event.seq) || answeredLater.has(event.id)) fold.add(event);
  fold.finish();
  const list = [...written].sort().map((path) => `\n  ${preview(path, pathCharsMax)}`);
  return [
    `Files are not rewound.${list.length > 0 ? ` These were written after this point:${list.join("")}` : ""}`,
    unknown > 0 &&
      `${plural(unknown, "later call")}, such as shell commands, may have changed files that the log does not name.`,
    commit && `The log names git commit ${preview(commit, pathCharsMax)}.`,
  ].filter((note) => typeof note === "string");
}

/** A person resumes, but the agent records with a key of its own, which the server would refuse only once it works. */
export function notesOnAccess(
  { actor, role }: Caller,
  { owner, parentOwner }: Access,
  forks: boolean,
): string[] {
  if (role === "agent" || actor === localCaller.actor) return [];
  const owners = new Set([owner, forks ? actor : (parentOwner ?? owner)]);
  return [
    `To be recorded and guarded, the agent needs the key of ${[...owners].join(", of ")} or of an admin.`,
  ];
}
