import { asString, preview } from "@trajectory/core";
import { type Action, membersOf } from "@trajectory/core/session";
import type { ReadEvent } from "../api/shapes.ts";
import { diffOf } from "../content/edits.ts";
import { classify } from "./steps.ts";

/** The most that a row shows on its first line. */
export const summaryChars = 240;

/** What a call, or a request to make one, sets out to do. */
export interface Intent extends Action {
  tool: string;
  summary: string;
  diff: string | undefined;
}

const tellingParams = ["pattern", "query", "url", "description", "prompt", "skill", "question"];
// Intents are cached, because a row is drawn many times and its params may be megabytes.
const known = new WeakMap<ReadEvent, Intent>();

export function intentOf(event: ReadEvent): Intent {
  let intent = known.get(event);
  if (!intent) {
    const tool = preview(asString(event.data.tool) ?? "", summaryChars) || "Tool";
    const effect = classify(tool, event.data.params);
    const params = membersOf(event.data.params) ?? { input: asString(event.data.params) };
    const telling =
      effect.kind !== "write" &&
      effect.kind !== "shell" &&
      tellingParams.map((name) => asString(params[name])).find(Boolean);
    const action = effect.paths.length > 0 && typeof params.action === "string" ? `${params.action} ` : "";
    const summary = preview(action + (telling || effect.subject), summaryChars).replace(/^\{\}$/, "");
    intent = { ...effect, tool, summary, diff: effect.kind === "write" ? diffOf(params) : undefined };
    known.set(event, intent);
  }
  return intent;
}
