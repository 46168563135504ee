import {
  asArray,
  asObject,
  asString,
  isObject,
  type JsonObject,
  minify,
  parseJson,
  rawElements,
  rawMembers,
  stringifyJson,
} from "@trajectory/core";
import { eventTypes, serverFields } from "@trajectory/core/events";
import type { Context, EventItem, Format, Mapper, Row, Sink } from "./format.ts";
import { digest, Occurrences, sessionIdOf } from "./ids.ts";

const rewritten = new Set<string>([...serverFields, "sessionId"]);

const isEvent = (value: unknown): boolean => eventTypes.some((type) => type === asObject(value).type);
/** Whether `value` is the body of an append or a page of a read, which both hold a list of events. */
const isBatch = (value: JsonObject): boolean =>
  value.type === undefined && asArray(value.events).some(isEvent);

/** Events in Trajectory's own shape. Their members are passed on as text, so no digit or escape changes. */
export const ownEvents: Format = {
  name: "Trajectory events",
  recognizes: (value) => isEvent(value) || isBatch(value),
  open: (_opening, context, sink) => new OwnEventsMapper(context, sink),
};

class OwnEventsMapper implements Mapper {
  readonly #ids = new Occurrences();
  #sessionId: string | undefined;

  constructor(
    private readonly context: Context,
    private readonly sink: Sink,
  ) {}

  read({ line, text, value }: Row): void {
    const json = minify(text);
    if (!isBatch(value)) {
      this.#event({ line, text: json, value });
      return;
    }
    for (const element of rawElements(new Map(rawMembers(json)).get("events") ?? "[]")) {
      const event = parseJson(element);
      if (isObject(event)) this.#event({ line, text: element, value: event });
      else this.sink({ kind: "damage", line, message: "holds an event that is not a JSON object" });
    }
  }

  #event({ line, text, value }: Row): void {
    const previous = this.#sessionId;
    const named = asString(value.sessionId);
    const sessionId = this.context.session ?? (named ? sessionIdOf(named) : (previous ?? this.#name(value)));
    this.#sessionId = sessionId;

    const members = new Map(rawMembers(text).filter(([name]) => !rewritten.has(name)));
    const id = asString(value.id) ?? this.#ids.next(`evt_${digest(value)}`);
    if (value.id === undefined || value.id === null) members.set("id", JSON.stringify(id));
    // Only the server can make a stub, and a copy of one must not pass for an event that said nothing.
    if (value.erased) members.set("data", stringifyJson({ ...asObject(value.data), withheld: true }));
    const exported = value.actor !== undefined || value.receivedAt !== undefined;
    if (!value.origin && (exported || (named && named !== sessionId))) {
      members.set(
        "origin",
        stringifyJson({ sessionId: named, actor: value.actor, receivedAt: value.receivedAt }),
      );
    }
    const json = `{${Array.from(members, ([name, member]) => `${JSON.stringify(name)}:${member}`).join(",")}}`;
    const type = asString(value.type) ?? "";
    const forks = sessionId === previous ? undefined : forkPoint(value, previous);
    this.sink({ kind: "event", line, sessionId, id, type, json, forks, verbatim: true });
  }

  /**
   * Names a session after its first event, so that the name holds when the file grows. An event without a
   * time could open many files, so the file's name is then part of the hash.
   */
  #name(first: JsonObject): string {
    return `import-${digest(first.timestamp === undefined ? [this.context.fileName, first] : first)}`;
  }
}

/** An exported fork is its parent's records, then this event under its own session id. */
function forkPoint(event: JsonObject, previous: string | undefined): EventItem["forks"] {
  const { parentSessionId, afterEvent } = asObject(event.data);
  const real = event.type === "session.forked" && event.verified === true && parentSessionId === previous;
  return real && previous && typeof afterEvent === "string" ? { sessionId: previous, afterEvent } : undefined;
}
