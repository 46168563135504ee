import { readFileSync } from "node:fs";
import { asString, dayMs, type JsonObject, minuteMs, secondMs } from "@trajectory/core";
import type { NewEvent } from "@trajectory/core/events";

export type CorpusEvent = NewEvent & { id: string; data: JsonObject };

export const timeOf = (event?: NewEvent): number => new Date(event?.timestamp ?? 0).getTime();

/** Recorded or generated events, repeated with new ids for as long as a measurement needs. */
export class Corpus {
  constructor(
    readonly name: string,
    private readonly events: readonly NewEvent[],
  ) {}

  get length(): number {
    return this.events.length;
  }

  at(position: number): CorpusEvent {
    const {
      id = `e${position % this.length}`,
      type,
      timestamp,
      data = {},
    } = this.events[position % this.length] as NewEvent;
    const round = Math.floor(position / this.length);
    const renamed = (name: string): string => (round === 0 ? name : `${name}.${round}`);
    const toolCallId = asString(data.toolCallId);
    return {
      id: renamed(id),
      type,
      timestamp,
      data: toolCallId ? { ...data, toolCallId: renamed(toolCallId) } : data,
    };
  }

  slice(from: number, count: number): CorpusEvent[] {
    return Array.from({ length: count }, (_, offset) => this.at(from + offset));
  }

  /** The recorded sessions. One ends where the next event's time jumps back, or ahead by more than a day. */
  sessions(): CorpusEvent[][] {
    const sessions: CorpusEvent[][] = [];
    for (const event of this.slice(0, this.length)) {
      const open = sessions.at(-1);
      const gapMs = timeOf(event) - timeOf(open?.at(-1));
      if (open && gapMs > -minuteMs && gapMs < dayMs) open.push(event);
      else sessions.push([event]);
    }
    return sessions;
  }

  /** The bodies of the requests that append `count` events, `perRequest` at a time. */
  *bodies(from: number, count: number, perRequest: number): Generator<string> {
    for (let done = 0; done < count; done += perRequest) {
      yield JSON.stringify({ events: this.slice(from + done, Math.min(perRequest, count - done)) });
    }
  }
}

export function readCorpus(file: string): Corpus {
  const lines = new TextDecoder()
    .decode(readFileSync(file))
    .split("\n")
    .filter((line) => line.trim());
  return new Corpus(
    `${lines.length} recorded events`,
    lines.map((line) => JSON.parse(line) as NewEvent),
  );
}

function seededFractions(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Timestamps like those of recorded sessions: most tools answer at once, a model takes seconds, and a person minutes. */
function generatedClock(): (position: number) => number {
  const fraction = seededFractions(2);
  const sessionStarts = [0, 300, 420];
  let now = 0;
  return (position) => {
    const step = position % 10;
    if (sessionStarts.includes(position)) now = Date.UTC(2026, 3, 1);
    else if (step === 0) now += 5 * secondMs + 15 * minuteMs * fraction() ** 4;
    else if (step % 2 === 0 && fraction() < 0.92) now += 150 * fraction() ** 2;
    else now += 1.5 * secondMs + 20 * secondMs * fraction() ** 4;
    return Math.round(now);
  };
}

/** 500 events in three sessions, shaped like a coding agent's: mostly short, with a long tail of tool output. */
export function generatedCorpus(): Corpus {
  const fraction = seededFractions(1);
  const timestampAt = generatedClock();
  const syllables = [
    "re",
    "con",
    "fig",
    "val",
    "ue",
    "test",
    "in",
    "ser",
    "ver",
    "port",
    "ex",
    "de",
    "log",
    "path",
  ];
  const syllable = (): string => syllables[Math.floor(fraction() * syllables.length)] ?? "";
  const words = Array.from(
    { length: 400 },
    () => syllable() + syllable() + (fraction() < 0.3 ? syllable() : ""),
  );
  const word = (): string => words[Math.floor(fraction() ** 4 * words.length)] ?? "";
  const text = (count: number): string =>
    Array.from({ length: Math.ceil(count) }, (_, i) => word() + (i % 9 === 8 ? "\n" : " ")).join("");

  const events = Array.from({ length: 500 }, (_, i): NewEvent => {
    const event = { id: `evt_${i}`, timestamp: timestampAt(i) };
    const step = i % 10;
    if (step === 0) return { ...event, type: "user.message", data: { content: text(5 + 30 * fraction()) } };
    if (step === 9)
      return { ...event, type: "agent.message", data: { content: text(10 + 120 * fraction() ** 2) } };
    if (step % 2 === 1)
      return {
        ...event,
        type: "tool.call",
        data: { tool: "shell", params: { command: text(4 + 80 * fraction() ** 4) } },
      };
    return {
      ...event,
      type: "tool.result",
      data: { toolCallId: `evt_${i - 1}`, status: "success", result: text(5 + 2400 * fraction() ** 8) },
    };
  });
  return new Corpus("generated events", events);
}
