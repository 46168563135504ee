import {
  channelOf,
  classifier,
  type Decision,
  echoesRuling,
  type Fact,
  isBookkeeping,
  type Judgement,
  judge,
  latestDecision,
  Prompts,
  SessionFold,
} from "@trajectory/core/session";
import type { ReadEvent, SessionInfo } from "../api/shapes.ts";

/** One row: an event, or a call with its approval and its result. */
export interface Step {
  /** The event at whose place it stands: its first that the list holds, or the call if that was proposed first. */
  lead: ReadEvent;
  /** In order. */
  events: ReadEvent[];
  call?: ReadEvent;
  /** The event that says what is called: the call, one that a tool made, or failing those its proposal to the rules. */
  action?: ReadEvent;
  request?: ReadEvent;
  decisions: ReadEvent[];
  result?: ReadEvent;
  /** What the session model says of its call, which may rest on events in other rows. */
  judgement?: Judgement;
  /** The decision that stands on its call or, with no call, on its request. */
  standing?: Decision | undefined;
  /** It is the prompt that begins a turn. */
  prompt?: boolean;
  /** It only tells again what another row does: telemetry beside a transcript, or an agent's note of a rule's denial. */
  repeats?: boolean;
}

/** The page knows the built-in tools, and not those of the team's config. */
export const classify = classifier();

const slots = new Map<string, "call" | "request" | "result">([
  ["tool.call", "call"],
  ["tool.approval.requested", "request"],
  ["tool.result", "result"],
]);

/** A row is marked as a whole, so events share one only when they have the same marks. */
const haveSameMarks = (left: Fact, right: Fact): boolean =>
  left.inherited === right.inherited && left.restoredAway === right.restoredAway;

/** The id of the event in whose row a fact belongs. A call's row shows the one request that counts for it. */
function rowIdOf(fact: Fact): string {
  if (fact.role === "call") return fact.id;
  const owner = fact.role === "decision" ? fact.request : fact.call;
  if (!owner || !haveSameMarks(fact, owner)) return fact.id;
  if (fact.role === "proposal") return owner.id;
  if (fact.role === "result") return fact.amends ? fact.id : (fact.toolCallId ?? fact.id);
  if (owner.role === "call" && judge(owner).request !== fact) return fact.id;
  return rowIdOf(owner);
}

/**
 * Lays out what the session model has joined as rows. `related` are events from outside the list, which complete
 * a step but make none. An event that finds its place taken, such as a second result, gets a row of its own.
 */
export function stepsOf(listed: readonly ReadEvent[], related: readonly ReadEvent[] = []): Step[] {
  const own = new Set(listed.map(({ seq }) => seq));
  const all = [...listed, ...related.filter(({ seq }) => !own.has(seq))].sort((a, b) => a.seq - b.seq);
  const fold = new SessionFold({ classify });
  const facts = all.map((event) => fold.add(event, event));
  const rows = new Map<string, Step>();
  const steps: Step[] = [];
  const prompts = new Prompts();
  for (const [at, event] of all.entries()) {
    const fact = facts[at];
    const slot = slots.get(event.type);
    let rowId = fact && fact.role !== "call" ? rowIdOf(fact) : event.id;
    if (slot && rows.get(rowId)?.[slot]) rowId = event.id;
    const step = rows.get(rowId) ?? { lead: event, events: [], decisions: [] };
    rows.set(rowId, step);
    if (own.has(event.seq) && !step.events.some(({ seq }) => own.has(seq))) {
      step.lead = event;
      steps.push(step);
    }
    // The guard may record a whole run before its transcript is imported, and the transcript has the order of the story.
    if (slot === "call" && step.action && own.has(event.seq)) step.lead = event;
    step.events.push(event);
    if (slot) step[slot] = event;
    if (fact) describe(step, fact, event);
    if (event.type === "user.message") {
      step.prompt = prompts.begins(event);
      step.repeats = !step.prompt;
    }
  }
  return steps.sort((a, b) => a.lead.seq - b.lead.seq);
}

function describe(step: Step, fact: Fact, event: ReadEvent): void {
  if (fact.role === "call" || fact.role === "proposal") {
    if (fact.role === "call" || !step.action) step.action = event;
    step.judgement = judge(fact.role === "call" ? fact : fact.call);
    step.standing = step.judgement.decision;
    if (fact.role === "call") step.repeats = fact.channel !== channelOf(event.data);
  } else if (fact.role === "request") {
    if (!step.judgement) step.standing = latestDecision(fact);
  } else if (fact.role === "decision") {
    step.decisions.push(event);
    if (!step.action) step.repeats = echoesRuling(fact);
    if (!step.judgement && !step.request) step.standing ??= fact;
  }
}

export function lastOf({ events, lead }: Step): ReadEvent {
  return events.at(-1) ?? lead;
}

/** Whether a row is shown while bookkeeping is not. */
export function isInStory({ events, repeats }: Step, delegated: boolean): boolean {
  return !repeats && events.some((event) => !isBookkeeping(event, delegated));
}

/** The event that holds what came of a row's call. One that a tool made holds its own. */
export function answerOf({ result, action }: Step): ReadEvent | undefined {
  return result ?? (action?.type === "custom" && !action.verified ? action : undefined);
}

/** Whether another agent's instructions stand for a session's prompts, because no person gave it any. */
export function isDelegated({ relation, counters }: SessionInfo): boolean {
  return Boolean(relation) && relation !== "fork" && counters.user_messages === 0;
}

/** A row's event with this id, if it has one. */
export function eventIn({ events }: Step, eventId: string | undefined): ReadEvent | undefined {
  return events.find(({ id }) => id === eventId);
}
