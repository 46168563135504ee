import { asArray, asObject, asString, type JsonObject } from "@trajectory/core";
import { deciderOf } from "@trajectory/core/events";
import { customKindOf, isInstruction, membersOf, outcomeOf, resultValue } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { sessionLink } from "../address.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { namesInDiff } from "../content/edits.ts";
import { readable } from "../content/readable.ts";
import { Scrutiny, useIsScrutinised } from "../content/scrutiny.tsx";
import { Text } from "../content/text.tsx";
import { Diff, Value } from "../content/value.tsx";
import { clockTime } from "../format.ts";
import { Remark } from "../ui/remark.tsx";
import { intentOf } from "./call.ts";
import { useSessionScope } from "./context.ts";
import { brief } from "./headline.ts";
import { RowRequest, useHasWaited } from "./row-request.tsx";
import { answerOf, type Step } from "./steps.ts";

/** A command this short fits in a row's first line, and is not repeated under it. */
const glanceChars = 24;
/** A text with none of these is drawn just as it was written. */
const markupSigns = /[*`#>|]|!\[|~~~|^[ \t_-]|\\$/m;
/** The rest of a compaction's messages are in its record. */
const summaryMessagesMax = 50;

function Erased({ what }: { what: string }): VNode {
  return <Remark icon="lock">{what} was erased from the record, so it is not known.</Remark>;
}

/** The params that a call's diff or command does not show. */
function otherParams(event: ReadEvent): JsonObject {
  const { diff, subject } = intentOf(event);
  const params = membersOf(event.data.params) ?? {};
  const inDiff = diff ? namesInDiff(params) : [];
  const gist = (diff ?? subject).trimEnd();
  return Object.fromEntries(
    Object.entries(params).filter(
      ([name, value]) => !inDiff.includes(name) && asString(value)?.trimEnd() !== gist,
    ),
  );
}

/**
 * What a call or a request would do. Its other params may change what it means, so they are a click away, and
 * whoever decides on it sees them at once.
 */
export function IntentBody({ event, summarised }: { event: ReadEvent; summarised?: boolean }): VNode {
  const [whole, setWhole] = useState(false);
  const scrutinised = useIsScrutinised();
  const others = useMemo(() => scrutinised && otherParams(event), [event, scrutinised]);
  const { diff, kind, subject, summary } = intentOf(event);
  const { params } = event.data;
  if (event.erased) return <Erased what="What was asked for" />;
  const gist = diff ? <Diff text={diff} /> : kind === "shell" && subject && <Value value={subject} />;
  if (!gist) return <Value value={params} />;
  if (others) {
    return (
      <>
        {gist}
        {Object.keys(others).length > 0 && <Value value={others} />}
      </>
    );
  }
  const said = summarised && !diff && subject === summary && subject.length <= glanceChars;
  return (
    <div class="fold">
      {whole ? <Value value={params} /> : !said && gist}
      {Object.keys(asObject(params)).length > 1 && (
        <button type="button" class="more" onClick={() => setWhole(!whole)}>
          {whole ? "Hide the params" : "Show all params"}
        </button>
      )}
    </div>
  );
}

function Decision({ event }: { event: ReadEvent }): VNode {
  const { data, verified, actor, timestamp } = event;
  if (event.erased) return <Erased what="The decision" />;
  const by = verified ? deciderOf(event) : brief(data.decidedBy ?? data.source) || "someone";
  return (
    <Remark icon={verified ? "sealed" : "shield"}>
      <b>
        <Text>{brief(data.decision) || "Decided"}</Text>
      </b>
      <Text>{` by ${by} at ${clockTime(timestamp)}, ${verified ? "verified" : `as claimed by ${actor}`}`}</Text>
      {data.reason && <Text>{`: ${brief(data.reason)}`}</Text>}
    </Remark>
  );
}

interface BodyProps {
  step: Step;
  /** The row opened by itself, so it shows only what it opened for. A click shows the rest. */
  glance?: boolean;
}

function CallBody({ step, glance }: BodyProps): VNode {
  const { action: call, request, decisions, judgement } = step;
  const result = answerOf(step);
  const waiting = useHasWaited(request);
  const saysNothingNew = glance && judgement?.status === "success" && call && intentOf(call).diff;
  // A person decides on what the request says, whatever the call says.
  const intent = waiting && request?.data.params !== undefined ? request : (call ?? request);
  return (
    <Scrutiny on={waiting}>
      {intent && <IntentBody event={intent} summarised={!waiting} />}
      {request && intent !== request && judgement?.differs && (
        <>
          <Remark icon="alert">The request for approval was for this instead:</Remark>
          <IntentBody event={request} />
        </>
      )}
      {request?.data.reason && (
        <Remark icon="shield">
          <Text>{brief(request.data.reason)}</Text>
        </Remark>
      )}
      <RowRequest step={step} />
      {decisions.map((event) => (
        <Decision key={event.seq} event={event} />
      ))}
      {result?.erased && <Erased what="The result" />}
      {result && !result.erased && !saysNothingNew && (
        <div class={outcomeOf(result.data).failed ? "result failed" : "result"}>
          <Value value={resultValue(result.data)} />
        </div>
      )}
    </Scrutiny>
  );
}

/** Only what a model wrote is read as Markdown, and then the text as it was written is a click away. */
function Message({ event: { type, data } }: { event: ReadEvent }): VNode {
  const [exact, setExact] = useState(false);
  const byModel = type.startsWith("agent.");
  const attached = asArray(data.attachments).length + Object.keys(asObject(data.attachments)).length > 0;
  const { text, images } = readable(data.content);
  return (
    <>
      {text.trim() === "" && images.length === 0 && !attached && <p class="remark">No text was recorded.</p>}
      <Value value={data.content} prose={byModel && !exact ? "markdown" : "typed"} />
      {attached && <Value value={data.attachments} />}
      {byModel && markupSigns.test(text) && (
        <button type="button" class="more exact" aria-pressed={exact} onClick={() => setExact(!exact)}>
          Exact text
        </button>
      )}
    </>
  );
}

export function StepBody({ step, glance }: BodyProps): VNode {
  const { session } = useSessionScope();
  const { lead } = step;
  const { type, data } = lead;
  if (step.action || type.startsWith("tool.")) return <CallBody step={step} glance={glance} />;
  if (lead.erased) return <Erased what="Its content" />;
  if (type === "user.message" || type.startsWith("agent.") || isInstruction(lead))
    return <Message event={lead} />;
  if (customKindOf(lead) === "compaction")
    return (
      <>
        {asArray(data.messages)
          .slice(0, summaryMessagesMax)
          .map((message, at) => (
            <Value key={at} value={asObject(message).content} />
          ))}
      </>
    );
  if (type === "session.restored") {
    return (
      <a href={sessionLink(session.id, { event: brief(data.toEvent) })}>Go to the event that it restored</a>
    );
  }
  return <Value value={data} />;
}
