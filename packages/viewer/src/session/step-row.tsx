import { asString, stringifyJson } from "@trajectory/core";
import { isInstruction } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { sessionLink } from "../address.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { aroundMatch } from "../content/matches.ts";
import { readable } from "../content/readable.ts";
import { SearchContext, Text } from "../content/text.tsx";
import { clockTime, fullDay, fullTime } from "../format.ts";
import { Button } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { intentOf } from "./call.ts";
import { useSessionScope } from "./context.ts";
import { headlineOf } from "./headline.ts";
import { Marks, outcomeIn } from "./marks.tsx";
import { isModelOutput } from "./model-context.tsx";
import { useHasWaited } from "./row-request.tsx";
import { StepBody } from "./step-body.tsx";
import { isDelegated, isInStory, lastOf, type Step } from "./steps.ts";
import { hueOf } from "./ticks.ts";
import { TurnHeading } from "./turn.tsx";

export interface RowProps {
  step: Step;
  /** The selected event, if it is one of this row's. */
  selected: ReadEvent | undefined;
  beginsTurn: boolean;
  /** The row before it is of another day. */
  newDay: boolean;
  /** Every row opens, or goes back to its own choice, when this changes. */
  unfolded: boolean;
  onSelect(step: Step): void;
}

const classesOf = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(" ");

/** An instruction this short is most likely the task itself, and not a harness's standing orders. */
const taskCharsMax = 1000;

/** Edits, failures, images and a subagent's task are what a reader came for, so they need no click. */
function opensItself(step: Step): boolean {
  const { action, request, result, lead } = step;
  const intent = action ?? request;
  if (intent && intentOf(intent).diff) return true;
  if (isInstruction(lead)) return readable(lead.data.content).text.length <= taskCharsMax;
  return outcomeIn(step).failed || readable(result?.data.result).images.length > 0;
}

/** Where a search matched in some events. */
function extractOf(events: readonly ReadEvent[], pattern: RegExp): string | undefined {
  const texts = events.flatMap(({ id, data }) => [
    readable(data.content ?? data.result).text,
    stringifyJson(data),
    id,
  ]);
  return texts.map((text) => aroundMatch(text, pattern)).find(Boolean);
}

/** Quotes a search's match unless the row shows it already, in its first line or in its open body. */
function useExtract(
  { events, action, lead }: Step,
  selected: ReadEvent | undefined,
  summary: string,
  open: boolean,
) {
  const pattern = useContext(SearchContext);
  const body = useRef<HTMLDivElement>(null);
  const [inBody, setInBody] = useState(false);
  const extract = useMemo(() => {
    if (!pattern) return undefined;
    const ofPart = selected && selected !== (action ?? lead) ? extractOf([selected], pattern) : undefined;
    return ofPart ?? (!open && pattern.test(summary) ? undefined : extractOf(events, pattern));
  }, [lead, events.length, selected, pattern, open]);
  useLayoutEffect(() => {
    if (pattern) setInBody(Boolean(body.current?.querySelector(":scope > :not(.extract) mark")));
  });
  return { body, extract: inBody ? undefined : extract };
}

export function StepRow({ step, selected, beginsTurn, newDay, unfolded, onSelect }: RowProps): VNode {
  const { session, pending, unanswered, showContext, fork, restore } = useSessionScope();
  const pattern = useContext(SearchContext);
  const { lead, events, call, request, result } = step;
  const inputs = [lead, events.length];
  const { icon, kind, summary, code, path } = useMemo(() => headlineOf(step), inputs);
  const notable = useMemo(() => opensItself(step), inputs);
  const [chosen, choose] = useState<boolean>();
  useLayoutEffect(() => choose(undefined), [unfolded]);

  const message = lead.type === "user.message" || lead.type === "agent.message";
  const story = isInStory(step, isDelegated(session));
  const prose = lead.type === "agent.thinking" || isInstruction(lead);
  const waiting = request !== undefined && pending.has(request.id);
  const waited = useHasWaited(request);
  const open = message || (chosen ?? (unfolded || waited || (notable && story && !pattern)));
  const { body, extract } = useExtract(step, selected, summary, open);
  const subagentId = asString(result?.data.subagentSessionId);
  const stalled = waiting || (call && !result && unanswered.has(call.id));
  const hue = outcomeIn(step).failed ? "bad" : step.action ? "tool" : hueOf(lead);
  const classes = classesOf(
    "step",
    hue,
    selected && "selected",
    stalled && "stalled",
    !story && "minor",
    lead.restoredAway && "away",
  );
  return (
    <li class={classes} data-seq={lead.seq} data-seqs={events.map(({ seq }) => seq).join(" ")}>
      {newDay && <p class="day">{fullDay(lead.timestamp)}</p>}
      {beginsTurn && <TurnHeading first={lead} />}
      <button
        type="button"
        class="head"
        aria-expanded={message ? undefined : open}
        aria-current={selected !== undefined}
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
          <bdi>{!message && !(open && prose) && <Text>{summary}</Text>}</bdi>
        </span>
        <Marks step={step} />
      </button>
      <span class="actions">
        {isModelOutput(call ?? lead) && (
          <Button icon="eye" label="What the model saw" onClick={() => showContext(call ?? lead)} />
        )}
        {fork && <Button icon="fork" label="Fork from here" onClick={() => fork(lastOf(step))} />}
        {restore && <Button icon="restore" label="Restore to here" onClick={() => restore(lastOf(step))} />}
      </span>
      {(open || extract || subagentId) && (
        <div class="body" ref={body}>
          {open && (
            <StepBody step={step} glance={chosen === undefined && !unfolded && !waited && !selected} />
          )}
          {subagentId && (
            <a class="remark subagent" href={sessionLink(subagentId)}>
              <Icon name="fork" />
              Open the subagent's session
            </a>
          )}
          {extract && (
            <p class="extract">
              …<Text>{extract}</Text>…
            </p>
          )}
        </div>
      )}
    </li>
  );
}
