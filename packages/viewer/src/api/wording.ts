/**
 * The server words its problems for programmers: it names routes, parameters and commands. This words them for
 * someone who is looking at the page. Every problem passes through here, including those of a kind not listed.
 */
import { asString, type JsonObject } from "@trajectory/core";
import { eventTypes } from "@trajectory/core/events";

const tryAgain = "Wait a moment and try again.";
const unknownEffect = "If you were changing something, check whether it was done before you try again.";
const busy = `The server is busy. ${tryAgain}`;

const byCode: Record<string, string> = {
  internal_error: `Something went wrong on the server. ${unknownEffect}`,
  deadline_exceeded: `The server ran out of time. ${unknownEffect}`,
  route_not_found:
    "The server does not offer this. Reload the page, since the server may have been upgraded.",
  session_busy: `Too much is being written to this session at once, so nothing was changed. ${tryAgain}`,
  unexpected_seq: "The session has changed since you looked, so nothing was done. Look at what is new first.",
  hold_not_named: "Choose the hold to lift.",
  issuer_unavailable: `The server cannot reach the identity provider to check your sign-in. ${tryAgain}`,
};

/** What the page calls the members of its requests. */
const labels: Record<string, string> = {
  q: "Search text",
  regex: "Regular expression",
  type: "Event types",
  to: "Until",
  by: "Measured by",
  expiresAt: "Expires",
  sessionId: "Session id",
  newSessionId: "Session id",
  eventId: "Event id",
};

export function labelOf(member: string): string {
  return Object.hasOwn(labels, member)
    ? `${labels[member]}`
    : member.replace(/^./, (first) => first.toUpperCase());
}

/** Applied in order, so the particular ones come first. */
const rewrites: [RegExp, (match: string, ...groups: string[]) => string][] = [
  [/^In the query, cursor\b.*/s, () => "The list cannot go on from here. Reload the page."],
  [
    /^The period is empty.*/s,
    () => "“Until” must be a later day than “From”, since that day is not included.",
  ],
  [/^In the body, type\b.*/s, () => `“Event types” must be among ${eventTypes.join(", ")}.`],
  [/, or give it as `from`/, () => ""],
  [/^expiresAt is in the past.*/s, () => "“Expires” must be a day after today."],
  [
    /^The token was refused: it has expired.*/s,
    () => "Your sign-in has ended. Sign in again to come back to this page.",
  ],
  [/^(?:In the \w+, )?([a-z]\w*)(?:\.\w+)*: /, (_, member) => `“${labelOf(member)}”: `],
  [/^In the \w+, (.)/, (_, first) => first.toUpperCase()],
  [/Too big: expected \w+ to have <=(\d+) (\w+)/, (_, most, unit) => `at most ${most} ${unit} are allowed`],
  [/Invalid input: expected \w+, received undefined/, () => "this cannot be empty"],
  [/\bthis credential may\b/, () => "you may"],
  [/\bThis credential has\b/, () => "You have"],
  [/\bUse a credential with\b/, () => "That takes"],
  [/; see docs\/\S+\./, () => ". Tell an admin."],
];

/** Marks of advice that only a program or a terminal can follow. */
const forProgrammers =
  /`(?:trajectory |--|\w+`)|\/v1\/|\/openapi|TRAJECTORY_[A-Z]|\b(?:route|parameter|header)\b/;

function byStatus(status: number): string {
  if (status === 429 || status === 503) return busy;
  return `The server could not do this (status ${status}). ${status >= 500 ? unknownEffect : "Reload the page and try again."}`;
}

export function wordingOf(status: number, { code, detail }: JsonObject): string {
  const known = Object.hasOwn(byCode, String(code)) && byCode[String(code)];
  if (known) return known;
  const text = asString(detail);
  if (!text) return byStatus(status);
  const rewritten = rewrites.reduce((so, [pattern, rewrite]) => so.replace(pattern, rewrite), text);
  // The first sentence gives the cause, and may quote what the person typed, so it always stays.
  const [cause, ...advice] = rewritten.split(/(?<=\.) /);
  return [cause, ...advice.filter((sentence) => !forProgrammers.test(sentence))].join(" ");
}
