import type { JsonObject } from "../base/json/value.ts";
import { visible } from "../base/text.ts";
import type { Message } from "./message.ts";

const headlines: Record<Message["type"], string> = {
  "approval.requested": "A call is waiting for approval",
  "approval.resolved": "A request for approval was decided",
  "rule.matched": "A rule matched a call",
  "error.occurred": "An agent reported an error",
  "messages.held_back": "Too many messages: some are being held back, and will not be sent",
};

/** Slack spells every mention and link between angle brackets. */
const escaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/**
 * Others' text goes only into `plain_text`, which Slack does not parse. Services that copy Slack's format may still
 * find `@channel` or an address in it, so a zero-width space breaks those up.
 */
const inert = (text: string): string =>
  escaped(visible(text)).replace(/@|:(?=\/\/)|\bwww(?=\.)/gi, "$&\u200b");

const timeOf = (iso: string | undefined): string | undefined =>
  iso && `${iso.slice(0, 19).replace("T", " ")} UTC`;

/** A message as Slack's incoming webhooks take it. */
export function slackMessage({ type, data }: Message): JsonObject {
  const { rule, decision, decidedBy } = data;
  const facts = {
    Tool: data.tool,
    [type === "error.occurred" ? "Error" : "Call"]: data.summary,
    Rule: rule && `${rule.name} (${rule.action}${rule.enforced ? "" : ", not enforced"})`,
    Decision: decision && `${decision}${decidedBy ? ` by ${decidedBy}` : ""}`,
    Unverified: data.verified === false && "this is the agent's own account",
    "Denied unless answered by": timeOf(data.expiresAt),
    Reason: data.reason,
    Topic: data.topic,
    Until: timeOf(data.until),
    Session: data.sessionId,
    Project: data.project,
  };
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? [`${name}: ${value}`] : []));
  const link = `<${escaped(data.url).replaceAll("|", "%7C")}|Open in Trajectory>`;
  return {
    // What a phone's notification shows. Slack parses it, so it has none of an agent's text.
    text: `${headlines[type]}. ${link}`,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "section", text: { type: "mrkdwn", text: `*${headlines[type]}.* ${link}`, verbatim: true } },
      ...lines.map((line) => ({
        type: "section",
        text: { type: "plain_text", text: inert(line), emoji: false },
      })),
    ],
  };
}
