import { formatCount, plural } from "@trajectory/core";
import { acknowledges } from "@trajectory/core/events";
import { isBookkeeping } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { sessionLink } from "../address.ts";
import { useAnswer } from "../api/answer.ts";
import { ask, eventPath, sessionPath, write } from "../api/http.ts";
import { newId } from "../api/ids.ts";
import { problemOf } from "../api/problem.ts";
import type { ReadEvent, SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { Dialog, Field, FormDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Loaded } from "../ui/states.tsx";
import { toast } from "../ui/toasts.tsx";
import { eventHeadline } from "./headline.ts";
import { pageReader } from "./reading.ts";
import { planRestore, type RestorePlan } from "./restore-plan.ts";
import { readRestores } from "./restores.ts";
import { ResumeCommand } from "./resume-command.tsx";

export interface HistoryDialogProps {
  session: SessionInfo;
  event: ReadEvent;
  /** When this changes, whatever the dialog quotes may have been erased. */
  erasures: number;
  onClose(): void;
}

const eventsQuoted = 6;
/** How many events are read to find those, since most of a real session is bookkeeping. */
const eventsRead = 60;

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

function ChosenEvent({ session, event, erasures }: HistoryDialogProps): VNode {
  const asChosen = useRef(erasures).current === erasures;
  const { value } = useAnswer(
    async (signal) => (asChosen ? undefined : ask<ReadEvent>(eventPath(session.id, event.id), { signal })),
    [erasures],
  );
  return <EventLines events={asChosen ? [event] : value ? [value] : []} />;
}

/** The keys of forks whose answer never came. They outlive the dialog, which may be closed before the next try. */
const unansweredForks = new Map<string, string>();

async function fork(parentId: string, afterEvent: string, id: string | undefined): Promise<SessionInfo> {
  const place = `${parentId} ${afterEvent}`;
  const idempotencyKey = unansweredForks.get(place) ?? newId();
  unansweredForks.set(place, idempotencyKey);
  const made = await write<SessionInfo>(
    sessionPath(parentId, "/fork"),
    { method: "POST", body: { afterEvent, id, idempotencyKey } },
    (answer) => answer.parentId === parentId,
  );
  unansweredForks.delete(place);
  return made;
}

export function ForkDialog(props: HistoryDialogProps): VNode {
  const { session, event, onClose } = props;
  const [made, setMade] = useState<SessionInfo>();
  if (made) {
    return (
      <Dialog title="Forked" onClose={onClose}>
        <div class="stack">
          <p>
            The new session is <code>{made.id}</code>.
          </p>
          <ResumeCommand sessionId={made.id} />
          <footer>
            <a class="button primary" href={sessionLink(made.id, { event: event.id })}>
              Open the fork
            </a>
          </footer>
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="Fork from here"
      action="Fork"
      onClose={onClose}
      onDone={setMade}
      submit={(field) => fork(session.id, event.id, field("id"))}
    >
      <p>
        A new session starts with a copy of everything up to and including this event. This one does not
        change.
      </p>
      <ChosenEvent {...props} />
      <Field
        label="New session's id"
        name="id"
        hint="Optional. Letters, digits, dots, dashes and underscores."
      />
    </FormDialog>
  );
}

interface Preview extends RestorePlan {
  first: ReadEvent[];
  /** The head that it describes, and the id of the restore that confirms it, which is the same for every try. */
  expectedSeq: number;
  id: string;
  /** The newest event is already a restore to the same place. */
  done: boolean;
}

async function preview(sessionId: string, target: number, signal: AbortSignal): Promise<Preview> {
  const { head } = await ask<SessionInfo>(sessionPath(sessionId), { signal });
  const restores = await readRestores(sessionId, signal);
  const plan = planRestore(restores, head.seq, target);
  const query = { after: plan.common, before: head.seq + 1, view: "active", limit: eventsRead };
  const { events } = await pageReader(sessionId)(query, signal);
  const story = events.filter((event) => !isBookkeeping(event));
  const first = (story.length > 0 ? story : events).slice(0, eventsQuoted);
  const done = restores.some(([seq, toSeq]) => seq === head.seq && toSeq === target);
  return { ...plan, first, expectedSeq: head.seq, id: newId(), done };
}

function Consequences({ setAside, broughtBack, first, done }: Preview): VNode {
  if (done) return <p>The session was already restored to here, and nothing has happened since.</p>;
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

export function RestoreDialog(props: HistoryDialogProps): VNode {
  const { session, event, erasures, onClose } = props;
  const plan = useAnswer((signal) => preview(session.id, event.seq, signal), [event.seq, erasures]);
  const restore = async (): Promise<void> => {
    const { id, expectedSeq } = plan.value as Preview;
    const body = { toEvent: event.id, id, expectedSeq };
    try {
      await write(sessionPath(session.id, "/restore"), { method: "POST", body }, (answer) =>
        acknowledges(answer, [id]),
      );
    } catch (error) {
      if (problemOf(error).members.code !== "unexpected_seq") throw error;
      plan.reload();
      throw new Error("Nothing was restored, because new events arrived. Check the new preview above.");
    }
    toast(`Restored to #${formatCount(event.seq)}`);
  };
  return (
    <FormDialog
      title="Restore to here"
      action="Restore"
      danger
      disabled={!plan.value || plan.value.done || plan.busy || plan.problem !== undefined}
      onClose={onClose}
      submit={restore}
    >
      <p>The session will go on from this event.</p>
      <ChosenEvent {...props} />
      <Loaded answer={plan}>{(value) => <Consequences {...value} />}</Loaded>
      <p class="muted">
        Nothing is deleted: those events stay in the log and the report, marked as restored away. Files that
        the agent changed are not changed back.
      </p>
    </FormDialog>
  );
}
