import { formatDuration, stringifyJson } from "@trajectory/core";
import { type Judgement, outcomeOf } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { aroundMatch } from "../content/matches.ts";
import { readable } from "../content/readable.ts";
import { SearchContext, Text } from "../content/text.tsx";
import { clockTime, fullDay, fullTime } from "../format.ts";
import { Badge, Button } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { intentOf } from "./call.ts";
import { useSessionScope } from "./context.ts";
import { brief, headlineOf } from "./headline.ts";
import { useHasWaited } from "./row-request.tsx";
import { StepBody } from "./step-body.tsx";
import { lastOf, type Step } from "./steps.ts";
import { hueOf } from "./ticks.ts";

export interface RowProps {
  step: Step;
  selected: boolean;
  /** The row before it is of another day. */
  newDay: boolean;
  /** Every row opens, or goes back to its own choice, when this changes. */
  unfolded: boolean;
  onSelect(step: Step): void;
}

const classesOf = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(" ");

/** What came of a row's call or, for a result that stands alone, what that result says. */
function outcomeIn({ judgement, result }: Step): Partial<Pick<Judgement, "status" | "failed">> {
  return judgement ?? (result ? outcomeOf(result.data) : {});
}

function Marks({ step }: { step: Step }): VNode {
  const { pending, unanswered } = useSessionScope();
  const { call, request, lead, events, judgement, standing: decision } = step;
  const waiting = request && pending.has(request.id);
  const { status, failed } = outcomeIn(step);
  const took = judgement?.durationMs ?? null;
  return (
    <span class="marks">
      {waiting && request.data.riskLevel && (
        <Badge>
          <Text>{`${brief(request.data.riskLevel)} risk`}</Text>
        </Badge>
      )}
      {waiting && (
        <Badge tone="warn" icon="clock">
          Awaiting approval
        </Badge>
      )}
      {decision && !waiting && (
        <Badge
          tone={decision.verdict === "denied" ? "bad" : decision.verdict === "allowed" ? "good" : "plain"}
          icon={decision.verified ? "sealed" : undefined}
          title={decision.verified ? "Verified by the server" : "As the agent recorded it"}
        >
          <Text>{decision.word.replace(/^./, (letter) => letter.toUpperCase())}</Text>
        </Badge>
      )}
      {judgement?.differs && (
        <Badge tone="bad" icon="alert">
          Differs from its request
        </Badge>
      )}
      {failed && <Badge tone="bad">Failed</Badge>}
      {status === "not_run" && <Badge tone="warn">Not run</Badge>}
      {status === "unknown" && <Badge tone="warn">Outcome unknown</Badge>}
      {call && !waiting && status === "no_result" && unanswered.has(call.id) && (
        <Badge tone="warn" icon="alert">
          No result
        </Badge>
      )}
      {events.some(({ redacted }) => redacted) && <Badge icon="lock">Masked</Badge>}
      {lead.inherited && <Badge icon="fork">Inherited</Badge>}
      {lead.restoredAway && <Badge icon="restore">Restored away</Badge>}
      {took !== null && <span class="took">{formatDuration(took)}</span>}
    </span>
  );
}

/** Edits, failures and images are what a reader came for, so they need no click. */
function opensItself(step: Step): boolean {
  const { call, request, result } = step;
  const intent = call ?? request;
  if (intent && intentOf(intent).diff) return true;
  return outcomeIn(step).failed || readable(result?.data.result).images.length > 0;
}

/** Where a search matched, for a row whose first line does not show it. */
function extractOf({ events }: Step, pattern: RegExp): string | undefined {
  const texts = events.flatMap(({ id, data }) => [
    readable(data.content ?? data.result).text,
    stringifyJson(data),
    id,
  ]);
  return texts.map((text) => aroundMatch(text, pattern)).find(Boolean);
}

export function StepRow({ step, selected, newDay, unfolded, onSelect }: RowProps): VNode {
  const { pending, unanswered, fork, restore } = useSessionScope();
  const pattern = useContext(SearchContext);
  const { lead, events, call, request, result } = step;
  const inputs = [lead, events.length];
  const { icon, kind, summary, code, path } = useMemo(() => headlineOf(step), inputs);
  const notable = useMemo(() => opensItself(step), inputs);
  const extract = useMemo(
    () => pattern && !pattern.test(summary) && extractOf(step, pattern),
    [...inputs, pattern],
  );
  const [chosen, choose] = useState<boolean>();
  useLayoutEffect(() => choose(undefined), [unfolded]);

  const message = lead.type === "user.message" || lead.type === "agent.message";
  const waiting = request !== undefined && pending.has(request.id);
  const waited = useHasWaited(request);
  const open = message || (chosen ?? (unfolded || waited || (notable && !pattern)));
  const stalled = waiting || (call && !result && unanswered.has(call.id));
  const hue = outcomeIn(step).failed ? "bad" : hueOf(call ?? lead);
  const classes = classesOf(
    "step",
    hue,
    selected && "selected",
    stalled && "stalled",
    lead.type === "custom" && "minor",
    lead.restoredAway && "away",
  );
  return (
    <li class={classes} data-seq={lead.seq} data-seqs={events.map(({ seq }) => seq).join(" ")}>
      {newDay && <p class="day">{fullDay(lead.timestamp)}</p>}
      <button
        type="button"
        class="head"
        aria-expanded={message ? undefined : open}
        aria-current={selected}
        onClick={() => {
          // The first click on an open row is to inspect it, not to lose sight of it.
          choose(selected ? !open : true);
          onSelect(step);
        }}
      >
        <time title={fullTime(lead.timestamp)}>{clockTime(lead.timestamp)}</time>
        <span class="glyph">
          <Icon name={icon} />
        </span>
        <span class="kind">
          <Text>{kind}</Text>
        </span>
        <span class={classesOf("summary", code && "code", path && "path")}>
          <bdi>{!message && <Text>{summary}</Text>}</bdi>
        </span>
        <Marks step={step} />
      </button>
      <span class="actions">
        {fork && <Button icon="fork" label="Fork from here" onClick={() => fork(lastOf(step))} />}
        {restore && <Button icon="restore" label="Restore to here" onClick={() => restore(lastOf(step))} />}
      </span>
      {(open || extract) && (
        <div class="body">
          {open && <StepBody step={step} />}
          {extract && !open && (
            <p class="extract">
              …<Text>{extract}</Text>…
            </p>
          )}
        </div>
      )}
    </li>
  );
}
