/** Which events tell what happened in a session, and which are bookkeeping that a reader can do without. */
import { asObject, asString } from "../base/json/value.ts";
import type { RecordedEvent } from "../events/event.ts";
import { channelOf, customKindOf, roleOf } from "./vocabulary/words.ts";

type Told = Pick<RecordedEvent, "type" | "data" | "verified" | "erased">;

/** Whether an event is text put to the model in a user's role, by a harness or by another agent. */
export function isInstruction(event: Told): boolean {
  return customKindOf(event) === "context" && roleOf(event.data) === "user";
}

/** Whether an event is the server's record that others were erased. */
export function isErasureOrder({ type, verified, data }: Told): boolean {
  return type === "custom" && verified === true && data.erasureId !== undefined;
}

/**
 * The story is what was said, thought, done and decided, and whatever changed the history. The rest is bookkeeping:
 * settings, usage, injected context, and source records that an importer only kept. No agent's own name for a record
 * is consulted, so a new kind of record needs no change here.
 *
 * `delegated` says that another agent started the session, so that its instructions stand for prompts.
 */
export function isBookkeeping(event: Told, delegated = false): boolean {
  const { type, data } = event;
  // Nobody can say that an erased event did not matter.
  if (event.erased) return false;
  if (type === "session.created" || type === "session.config_changed") return true;
  // The server's own `custom` events are rulings on calls, and erasures.
  if (type !== "custom" || event.verified) return false;
  switch (customKindOf(event)) {
    case "nested_call":
    case "compaction":
      return false;
    case "context":
      return !(delegated && isInstruction(event));
    case "retraction":
      return (asString(asObject(data.was).type) ?? "custom") === "custom";
    // An outcome is told by the call that it corrects, and inherited history by the session that it came from.
    case "outcome":
    case "inherited":
      return true;
    default:
      // A client's own event is part of the story if it has words for a reader. A piece of another event has none.
      return data.part !== undefined || (data.content ?? data.text ?? data.message) === undefined;
  }
}

/** Follows a session's events in order, and says which of them are prompts that begin a turn. */
export class Prompts {
  #inTranscript = false;

  /** Once the transcript has a prompt, those in the agent's telemetry only repeat it. */
  begins({ type, data }: Told): boolean {
    if (type !== "user.message") return false;
    const main = channelOf(data) === "main";
    this.#inTranscript ||= main;
    return main || !this.#inTranscript;
  }
}
