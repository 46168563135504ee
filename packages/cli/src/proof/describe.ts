import { formatCount, plural } from "@trajectory/core";
import {
  type Erasure,
  eventsText,
  isoTime,
  type Purge,
  rangesOf,
  type Verdict,
} from "@trajectory/core/proof";

const shownMax = 50;

/** Each item stays on its line, so that no name in it can pose as a line of the verdict. */
function section(title: string, items: readonly string[], total = items.length): string[] {
  if (total === 0) return [];
  const shown = items.slice(0, shownMax).map((item) => `  - ${item.replace(/[\r\n]+/g, " ")}`);
  const rest =
    total > shown.length ? [`  and ${formatCount(total - shown.length)} more (--json lists more)`] : [];
  return ["", `${title}:`, ...shown, ...rest];
}

function describePurge({ sessionId, purgedAt, actor, seq, sealedSeq }: Purge): string {
  const early = sealedSeq < seq ? `; those after event ${sealedSeq} were never sealed` : "";
  return `Session ${sessionId}, purged by ${actor} at ${isoTime(purgedAt)}, with ${plural(seq, "event")}${early}.`;
}

function describeErasure({ sessionId, erasedAt, actor, reason, seqs }: Erasure): string {
  const events = rangesOf(seqs).map(eventsText).join(", ");
  return `Session ${sessionId}, ${events}, erased by ${actor}, sealed at ${isoTime(erasedAt)}. Reason: ${reason}`;
}

function headline(verdict: Verdict): string {
  const { ok, subject, problemCount, sessions, verifiedEvents, unsealedEvents, behindEvents } = verdict;
  if (!ok && verdict.problems.filter(({ code }) => code === "erasure_pending").length === problemCount)
    return "NOT VERIFIED YET: an erasure awaits its seal.";
  if (!ok) return `FAILED: ${plural(problemCount, "problem")}.`;
  if (subject === "export") return "OK: the manifest's signature and the files' hashes are verified.";
  const erased = verdict.erasedEvents > 0 ? `; ${plural(verdict.erasedEvents, "event")} erased` : "";
  const unsealed = unsealedEvents > 0 ? `; ${plural(unsealedEvents, "event")} unsealed` : "";
  const behind = behindEvents > 0 ? `; the copy is ${plural(behindEvents, "event")} behind` : "";
  return `OK: ${plural(verifiedEvents, "event")} verified in ${plural(sessions, "session")}${erased}${unsealed}${behind}.`;
}

export function describeVerdict(verdict: Verdict): string {
  const { ok, checkpoint, problems, problemCount, purges, purgeCount, proven, notProven } = verdict;
  return [
    headline(verdict),
    ...(checkpoint ? [`Checkpoint: ${checkpoint.origin}, size ${formatCount(checkpoint.size)}.`] : []),
    ...section(
      "Problems",
      problems.map(({ message }) => message),
      problemCount,
    ),
    ...(ok
      ? [
          ...section("Proven", proven),
          ...section("Purged", purges.map(describePurge), purgeCount),
          ...section("Erased", verdict.erasures.map(describeErasure), verdict.erasureCount),
          ...section("Not proven", notProven),
        ]
      : []),
  ].join("\n");
}
