import { formatBytes, formatCount } from "@trajectory/core";
import type { VNode } from "preact";
import { changeQuery } from "../address.ts";
import type { Answer } from "../api/answer.ts";
import { saveLink } from "../api/http.ts";
import { Fold } from "../content/fold.tsx";
import { indentJson } from "../content/record.ts";
import { Text } from "../content/text.tsx";
import { fullTime } from "../format.ts";
import { Button, copy } from "../ui/controls.tsx";
import { Facts } from "../ui/facts.tsx";
import { Loaded } from "../ui/states.tsx";
import { useSessionScope } from "./context.ts";
import { isModelOutput } from "./model-context.tsx";
import type { Inspected } from "./selection.ts";
import type { Step } from "./steps.ts";

/** How long the browser is given to start a download before its address is revoked. */
const downloadStartMs = 5000;

const partNames: Record<string, string> = {
  custom: "Ruling",
  "tool.call": "Call",
  "tool.approval.requested": "Request",
  "tool.approval.resolved": "Decision",
  "tool.result": "Result",
};

function save({ event, file }: Inspected): void {
  const url = URL.createObjectURL(file);
  saveLink(url, `${event.id}.json`);
  setTimeout(() => URL.revokeObjectURL(url), downloadStartMs);
}

function Details({ inspected }: { inspected: Inspected }): VNode {
  const { session, showContext, fork, restore, erase } = useSessionScope();
  const { event, file, text } = inspected;
  const sealed = event.seq <= session.sealedSeq ? "Yes" : "Not yet";
  return (
    <>
      <div class="buttons">
        {isModelOutput(event) && (
          <Button icon="eye" onClick={() => showContext(event)}>
            What the model saw
          </Button>
        )}
        {fork && (
          <Button icon="fork" onClick={() => fork(event)}>
            Fork from here
          </Button>
        )}
        {restore && (
          <Button icon="restore" onClick={() => restore(event)}>
            Restore to here
          </Button>
        )}
        {erase && <Button onClick={() => erase(event)}>{event.erased ? "Erasure status" : "Erase"}</Button>}
      </div>
      <Facts
        facts={{
          Type: <code>{event.type}</code>,
          Event: <code>{`#${formatCount(event.seq)} ${event.id}`}</code>,
          Time: fullTime(event.timestamp),
          Received: fullTime(event.receivedAt),
          Actor: <Text>{event.actor}</Text>,
          "Inherited from": event.inherited && event.sessionId,
          Line: event.restoredAway && "Restored away",
          Masked: event.redacted && <Text>{event.redacted.join(", ")}</Text>,
          Erased: event.erased && `${formatBytes(event.erased.bytes)}. Only its digest and links are left.`,
          Sealed: !event.inherited && sealed,
        }}
      />
      <header>
        <h3>
          Exact record <span class="muted">{formatBytes(file.size)}</span>
        </h3>
        <Button icon="copy" label="Copy the record" onClick={() => copy(text)} />
        <Button icon="download" label="Download the record" onClick={() => save(inspected)} />
      </header>
      <Fold key={event.seq} text={text} room={3}>
        {(shown) => (
          <pre class="output record">
            <Text>{indentJson(shown)}</Text>
          </pre>
        )}
      </Fold>
    </>
  );
}

interface InspectorProps {
  eventId: string;
  answer: Answer<Inspected>;
  /** The row that holds the event, if the list has it. */
  step: Step | undefined;
}

export function Inspector({ eventId, answer, step }: InspectorProps): VNode {
  return (
    <aside class="inspector" aria-label="Inspector">
      <header>
        <h2>Inspector</h2>
        <Button icon="link" label="Copy a link to this event" onClick={() => copy(location.href)} />
        <Button icon="close" label="Close the inspector" onClick={() => changeQuery({ event: undefined })} />
      </header>
      {step && step.events.length > 1 && (
        <div class="segments">
          {step.events.map(({ id, type }) => (
            <button
              key={id}
              type="button"
              aria-pressed={id === eventId}
              onClick={() => changeQuery({ event: id })}
            >
              {partNames[type]}
            </button>
          ))}
        </div>
      )}
      <Loaded answer={answer}>{(inspected) => <Details inspected={inspected} />}</Loaded>
    </aside>
  );
}
