import { formatCount, plural } from "@trajectory/core";
import type { ErasurePreview, ErasureStatus } from "@trajectory/core/erasure";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer, useRefresh } from "../api/answer.ts";
import { ask, write } from "../api/http.ts";
import { relaxedPollMs } from "../api/polling.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { fullTime } from "../format.ts";
import { Dialog, Field, FormDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { findEvent } from "./reading.ts";

/** What names an event, without the content that may be about to go. */
export type EraseTarget = Pick<ReadEvent, "id" | "erased">;

interface EraseDialogProps {
  sessionId: string;
  target: EraseTarget;
  /** When this changes, the preview may quote what someone else has just erased. */
  erasures: number;
  onClose(): void;
}

const idsOf = (sessions: { id: string }[]): string => sessions.map(({ id }) => id).join(", ");

function Preview({ events, sessions }: ErasurePreview): VNode {
  const held = sessions.filter((session) => session.held);
  if (sessions.length === 0) return <p>It is already erased.</p>;
  return (
    <>
      <p>
        This erases the content of <b>{plural(events.length, "event")}</b> from{" "}
        <b>{plural(sessions.length, "session")}</b>, forks included: {idsOf(sessions)}.
      </p>
      <ul class="event-lines">
        {events.map(({ sessionId, seq, type, excerpt }) => (
          <li key={`${sessionId} ${seq}`}>
            <span class="muted">#{formatCount(seq)}</span>
            <span class="clipped">
              <b>{type}</b> <Text>{excerpt ?? "(erased)"}</Text>
            </span>
          </li>
        ))}
      </ul>
      {held.length > 0 && (
        <Notice tone="bad" role="alert">
          Nothing can be erased until the legal hold on {idsOf(held)} is lifted.
        </Notice>
      )}
    </>
  );
}

function EraseForm({
  sessionId,
  target,
  erasures,
  ...dialog
}: EraseDialogProps & { onDone(status: ErasureStatus): void }): VNode {
  const sessions = [{ sessionId, eventIds: [target.id] }];
  const preview = useAnswer(
    () =>
      write<ErasurePreview>("/v1/erasures/preview", { method: "POST", body: { sessions } }, ({ events }) =>
        Array.isArray(events),
      ),
    [sessions, erasures],
  );
  const holders = preview.value?.sessions ?? [];
  const erase = (reason: string | undefined): Promise<ErasureStatus> =>
    write("/v1/erasures", { method: "POST", body: { sessions, reason } }, (answer) => "state" in answer);
  return (
    <FormDialog
      {...dialog}
      title="Erase this event"
      action="Erase for good"
      danger
      disabled={holders.length === 0 || holders.some(({ held }) => held)}
      submit={(field) => erase(field("reason"))}
    >
      <Loaded answer={preview}>{(value) => <Preview {...value} />}</Loaded>
      <p class="muted">
        This cannot be undone. The event's place, type, time and actor stay, and the session still verifies.
        Other events that repeat the text, such as a call's request or result, are not erased.
      </p>
      <Field
        label="Reason"
        name="reason"
        required
        hint="It is kept in the ledger for good, so leave out what you are erasing."
      />
    </FormDialog>
  );
}

function Progress(status: ErasureStatus): VNode {
  const { id, actor, reason, state, hiddenAt, removalDueAt, removedAt, backupsUntil, sessions } = status;
  const held = sessions.filter((session) => session.hiddenAt === null && session.removedAt === null);
  const unsealed = sessions.filter((session) => session.hiddenAt !== null && !session.sealed);
  const unfinished = held.length > 0 ? `the legal hold on ${idsOf(held)}` : "the lifecycle job";
  const due = removalDueAt ? `, due by ${fullTime(removalDueAt)}` : "";
  const backups = backupsUntil ? `until ${fullTime(backupsUntil)}` : "for 35 days after the stored copies go";
  const sealed = hiddenAt ? "Sealed" : "Not sealed yet";
  return (
    <Facts
      facts={{
        Erasure: <code>{id}</code>,
        "Ordered by": <Text>{actor}</Text>,
        Reason: <Text>{reason}</Text>,
        "Pages and API": hiddenAt ? `Gone since ${fullTime(hiddenAt)}` : `Waits for ${unfinished}`,
        Ledger: unsealed.length > 0 ? `Waits for the next seal of ${idsOf(unsealed)}` : sealed,
        "Stored copies": removedAt ? `Removed ${fullTime(removedAt)}` : `Not removed yet${due}`,
        "Backups on AWS": state === "complete" ? "Expired" : `May hold the content ${backups}`,
      }}
    />
  );
}

function StatusDialog({ sessionId, target, onClose, id }: EraseDialogProps & { id?: string }): VNode {
  const status = useAnswer(
    async (signal) => {
      // The server's order names the record's digest. No client can make an event `verified`.
      const query = { type: "custom", q: target.erased?.sha256 };
      const isOrder = ({ verified, data }: ReadEvent): boolean =>
        verified === true && data.name === "erasure";
      const erasureId = id ?? (await findEvent(sessionId, query, isOrder, signal))?.data.erasureId;
      if (!erasureId) throw new Error("The order for this erasure was not found in the session.");
      return ask<ErasureStatus>(`/v1/erasures/${erasureId}`, { signal });
    },
    [id],
  );
  useRefresh(status, relaxedPollMs);
  return (
    <Dialog title="Erasure" onClose={onClose}>
      <Loaded answer={status}>{(value) => <Progress {...value} />}</Loaded>
    </Dialog>
  );
}

/** Erases an event after a preview. For one that is erased, it shows what is done and what is left. */
export function EraseDialog(props: EraseDialogProps): VNode {
  const [id, setId] = useState<string>();
  if (id || props.target.erased) return <StatusDialog {...props} id={id} />;
  return <EraseForm {...props} onDone={(status) => setId(status.id)} />;
}
