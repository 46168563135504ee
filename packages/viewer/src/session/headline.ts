import { asArray, asObject, asString, type Json, plural, preview } from "@trajectory/core";
import {
  customKindOf,
  isErasureOrder,
  isInstruction,
  resultValue,
  valueText,
} from "@trajectory/core/session";
import type { ReadEvent } from "../api/shapes.ts";
import { readable } from "../content/readable.ts";
import type { IconName } from "../ui/icon.tsx";
import { intentOf, summaryChars } from "./call.ts";
import type { Step } from "./steps.ts";

/** A row's first line. */
export interface Headline {
  icon: IconName;
  kind: string;
  summary: string;
  /** The summary is a path or a command. */
  code?: boolean;
  /** The summary is one path, whose end says more than its start. */
  path?: boolean;
}

export function brief(value: Json | undefined): string {
  return preview(readable(value).text, summaryChars);
}

function settings(config: Json | undefined): string {
  const pairs = Object.entries(asObject(config))
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}: ${valueText(value)}`);
  return brief(pairs.join(" · "));
}

/** Importers keep each source record that has no type of its own in a `custom` event. Its JSON would drown the steps. */
function customHeadline(event: ReadEvent): Headline {
  const { name, ...rest } = event.data;
  if (isErasureOrder(event)) {
    const summary = `${plural(asArray(rest.records).length, "event")} by ${event.actor}: ${brief(rest.reason)}`;
    return { icon: "lock", kind: "Erasure", summary };
  }
  if (isInstruction(event)) return { icon: "user", kind: "Instruction", summary: brief(rest.content) };
  if (customKindOf(event) === "compaction")
    return {
      icon: "fit",
      kind: "Compacted",
      summary: "From here on, the model sees a summary of what came before",
    };
  if (customKindOf(event) === "retraction")
    return { icon: "restore", kind: "Correction", summary: `${brief(rest.eventId)} is not counted` };
  const kind = brief(asString(name)) || "Custom";
  if (name === "overflow") {
    const [part, parts, eventId] = [rest.part, rest.parts, rest.eventId].map(brief);
    return { icon: "dot", kind, summary: `Part ${part} of ${parts} of ${eventId}` };
  }
  const { record, span, attributes: _, usage: __, ...own } = rest;
  const source = asString(asObject(record).type ?? asObject(span).name);
  const summary =
    brief(own.content ?? own.text ?? own.message) || settings(own) || brief(source === name ? "" : source);
  return { icon: "dot", kind, summary };
}

function intentHeadline(event: ReadEvent): Headline {
  const { kind, tool, summary, paths } = intentOf(event);
  const icon = kind === "write" ? "edit" : kind === "shell" ? "terminal" : paths[0] ? "file" : "tool";
  return { icon, kind: tool, summary, code: true, path: summary === paths[0] };
}

export function eventHeadline(event: ReadEvent): Headline {
  const headline = recordedHeadline(event);
  return event.erased
    ? { icon: headline.icon, kind: headline.kind, summary: "Erased, so not known" }
    : headline;
}

function recordedHeadline(event: ReadEvent): Headline {
  const { type, data } = event;
  switch (type) {
    case "user.message":
      return { icon: "user", kind: "User", summary: brief(data.content) };
    case "agent.message":
      return { icon: "agent", kind: "Agent", summary: brief(data.content) };
    case "agent.thinking":
      return { icon: "thinking", kind: "Thinking", summary: brief(data.content) };
    case "tool.call":
      return intentHeadline(event);
    case "tool.approval.requested":
      return { ...intentHeadline(event), icon: "shield" };
    case "tool.result":
      return { icon: "result", kind: "Result", summary: brief(resultValue(data)), code: true };
    case "tool.approval.resolved":
      return { icon: "shield", kind: "Decision", summary: brief(data.reason ?? data.tool) };
    case "error.occurred":
      return { icon: "alert", kind: "Error", summary: brief(data.message ?? data.code) };
    case "session.created":
      return { icon: "flag", kind: "Session started", summary: settings(data.config) || brief(data.title) };
    case "session.config_changed":
      return { icon: "settings", kind: "Settings changed", summary: settings(data.config) };
    case "session.forked": {
      const after = data.afterEvent ? ` after ${brief(data.afterEvent)}` : "";
      const summary = `from ${brief(data.parentSessionId)}${after}`;
      return { icon: "fork", kind: event.verified ? "Forked" : "Claims a fork", summary };
    }
    case "session.restored":
      return { icon: "restore", kind: "Restored", summary: `to #${event.toSeq} (${brief(data.toEvent)})` };
    default:
      return customHeadline(event);
  }
}

export function headlineOf({ action, request, lead }: Step): Headline {
  return action?.type === "custom" ? intentHeadline(action) : eventHeadline(action ?? request ?? lead);
}
