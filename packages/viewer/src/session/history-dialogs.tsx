import { formatCount, plural } from "@trajectory/core";
import type { Restore } from "@trajectory/core/events";
import { acknowledges } from "@trajectory/core/events";
import type { VNode } from "preact";
import { navigate, sessionLink } from "../address.ts";
import { useAnswer } from "../api/answer.ts";
import { ask, sessionPath, write } from "../api/http.ts";
import type { ReadEvent, SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { Field, FormDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Loaded } from "../ui/states.tsx";
import { toast } from "../ui/toasts.tsx";
import { eventHeadline } from "./headline.ts";
import { eventsOf, pageReader } from "./reading.ts";
import { planRestore, type RestorePlan } from "./restore-plan.ts";

export interface HistoryDialogProps {
  session: SessionInfo;
  event: ReadEvent;
  onClose(): void;
}

const eventsQuoted = 6;

function EventLines({ events, more = 0 }: { events: ReadEvent[]; more?: number }): VNode {
  const lines = events.map((event) => {
    const { icon, kind, summary } = eventHeadline(event);
    return (
      <li key={event.seq}>
        <span class="muted">#{formatCount(event.seq)}</span>
        <Icon name={icon} />
        <span class="clipped">
          <b>
            <Text>{kind}</Text>
          </b>{" "}
          <Text>{summary}</Text>
        </span>
      </li>
    );
  });
  return (
    <ul class="event-lines">
      {lines}
      {more > 0 && <li class="muted">and {formatCount(more)} more</li>}
    </ul>
  );
}

export function ForkDialog({ session, event, onClose }: HistoryDialogProps): VNode {
  const fork = async (id: string | undefined): Promise<void> => {
    const body = { afterEvent: event.id, id };
    const made = await write<SessionInfo>(
      sessionPath(session.id, "/fork"),
      { method: "POST", body },
      ({ parentId }) => parentId === session.id,
    );
    navigate(sessionLink(made.id, { event: event.id }));
    toast("Forked. This is the new session.");
  };
  return (
    <FormDialog title="Fork from here" action="Fork" onClose={onClose} submit={(field) => fork(field("id"))}>
      <p>
        A new session starts with a copy of everything up to and including this event. This one does not
        change.
      </p>
      <EventLines events={[event]} />
      <Field
        label="New session's id"
        name="id"
        hint="Optional. Letters, digits, dots, dashes and underscores."
      />
    </FormDialog>
  );
}

async function preview(sessionId: string, target: number, signal: AbortSignal) {
  const restores: Restore[] = [];
  const { head } = await ask<SessionInfo>(sessionPath(sessionId), { signal });
  for await (const { seq, toSeq = 0 } of eventsOf(sessionId, { type: "session.restored" }, signal)) {
    restores.push([seq, toSeq]);
  }
  const plan = planRestore(restores, head.seq, target);
  const query = { after: plan.common, before: head.seq + 1, view: "active", limit: eventsQuoted };
  return { ...plan, first: (await pageReader(sessionId)(query, signal)).events };
}

function Consequences({ setAside, broughtBack, first }: RestorePlan & { first: ReadEvent[] }): VNode {
  return (
    <>
      {setAside === 0 ? (
        <p>Nothing comes after it, so nothing will be set aside.</p>
      ) : (
        <>
          <p>
            <b>{plural(setAside, "event")}</b> will be set aside:
          </p>
          <EventLines events={first} more={setAside - first.length} />
        </>
      )}
      {broughtBack > 0 && (
        <p>
          <b>{plural(broughtBack, "event")}</b> that an earlier restore set aside will come back.
        </p>
      )}
    </>
  );
}

export function RestoreDialog({ session, event, onClose }: HistoryDialogProps): VNode {
  const plan = useAnswer((signal) => preview(session.id, event.seq, signal), [event.seq]);
  const restore = async (): Promise<void> => {
    const body = { toEvent: event.id, id: `evt_${crypto.getRandomValues(new Uint32Array(3)).join("-")}` };
    await write(sessionPath(session.id, "/restore"), { method: "POST", body }, (answer) =>
      acknowledges(answer, [body.id]),
    );
    toast(`Restored to #${formatCount(event.seq)}`);
  };
  return (
    <FormDialog
      title="Restore to here"
      action="Restore"
      danger
      disabled={!plan.value}
      onClose={onClose}
      submit={restore}
    >
      <p>The session will go on from this event.</p>
      <EventLines events={[event]} />
      <Loaded answer={plan}>{(value) => <Consequences {...value} />}</Loaded>
      <p class="muted">
        Nothing is deleted: those events stay in the log and the report, marked as restored away. Files that
        the agent changed are not changed back.
      </p>
    </FormDialog>
  );
}
