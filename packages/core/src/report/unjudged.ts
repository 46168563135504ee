import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { type RecordedEvent, sessionIdPattern } from "../events/event.ts";
import { isProposal } from "../events/ruling.ts";
import { detached } from "../session/content.ts";
import { hasUnknownEffect, type Judgement } from "../session/rules.ts";
import { type Channel, channelOf, customKindOf, decisionOf } from "../session/vocabulary/words.ts";
import type { Unjudged } from "./schema.ts";

/** Counts what a session's log leaves open, so that no reader takes silence for a clean run. */
export class UnjudgedCounter {
  readonly #counts = {
    shell_commands: 0,
    missing_results: 0,
    missing_calls: 0,
    missing_content: 0,
    unknown_decisions: 0,
    subagent_calls: 0,
    corrections: 0,
    erased_events: 0,
  };
  readonly #tools = new Set<string>();
  readonly #erasedTypes = new Set<string>();
  readonly #subagents = new Set<string>();
  readonly #withheld: Record<Channel, number> = { main: 0, logs: 0 };
  #hasTranscript = false;
  #holdsSubagentWork = false;
  #agentActed = false;

  event(event: RecordedEvent): void {
    const { type, data } = event;
    const channel = channelOf(data);
    const acts = type.startsWith("agent.") || type === "tool.call";
    this.#agentActed ||= acts || isProposal(event);
    this.#hasTranscript ||= acts && channel === "main";
    this.#holdsSubagentWork ||= typeof data.subagent === "string";
    if (event.erased) {
      this.#counts.erased_events++;
      this.#erasedTypes.add(type);
    }
    if (data.withheld === true && type !== "tool.call") this.#withheld[channel]++;
    if (type === "tool.approval.resolved" && decisionOf(data) === "unknown") this.#counts.unknown_decisions++;
    if (customKindOf(event) === "retraction") this.#counts.corrections++;
    const subagent = asString(data.subagentSessionId) ?? "";
    if (sessionIdPattern.test(subagent)) addUpToLimit(this.#subagents, detached(subagent));
  }

  call(tool: string, judgement: Judgement): void {
    const { kind, status } = judgement;
    if (judgement.successWithdrawn) this.#counts.corrections++;
    if (status === "not_run") return;
    if (kind === "unclassified" && !judgement.erased) addUpToLimit(this.#tools, tool);
    if (kind === "delegate") this.#counts.subagent_calls++;
    if (kind === "shell" && hasUnknownEffect(judgement)) this.#counts.shell_commands++;
    if (status === "no_result" || status === "unknown") this.#counts.missing_results++;
    if (judgement.lacksContent && !judgement.erased) this.#counts.missing_content++;
  }

  resultWithoutCall(): void {
    this.#counts.missing_calls++;
  }

  totals(usageEvents: { read: number; unreadable: number }): Unjudged {
    const counts = this.#counts;
    const withheld = this.#withheld.main + (this.#hasTranscript ? 0 : this.#withheld.logs);
    return {
      unclassified_tools: [...this.#tools].sort(),
      ...counts,
      erased_types: [...this.#erasedTypes].sort(),
      // A gate of an earlier release knows nothing of erasure, and must not pass over it.
      missing_content: counts.missing_content + withheld + counts.erased_events,
      missing_usage: usageEvents.unreadable > 0 || (this.#agentActed && usageEvents.read === 0),
      subagent_calls: this.#holdsSubagentWork ? 0 : counts.subagent_calls,
      subagent_sessions: [...this.#subagents].sort(),
    };
  }
}

function addUpToLimit(names: Set<string>, name: string): void {
  if (names.size < limits.reportRowsMax) names.add(name);
}
