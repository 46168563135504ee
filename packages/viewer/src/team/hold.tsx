import { asArray, asObject } from "@trajectory/core";
import type { Hold } from "@trajectory/core/lifecycle";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Answer, useAnswer } from "../api/answer.ts";
import { ask, sessionPath, write } from "../api/http.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { fullTime } from "../format.ts";
import { Button } from "../ui/controls.tsx";
import { Field, FormDialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";
import { toast } from "../ui/toasts.tsx";

interface HoldProps {
  session: SessionInfo;
  onChange(): unknown;
}

interface DialogProps {
  id: string;
  onChange(): unknown;
  onClose(): void;
}

function useHolds(id: string): Answer<Hold[]> {
  const path = sessionPath(id, "/hold");
  return useAnswer(async (signal) => (await ask<{ holds: Hold[] }>(path, { signal })).holds, [path]);
}

function HoldSummary({ placedBy, placedAt, reason }: Hold): VNode {
  return (
    <>
      <Text>{reason || "No reason given"}</Text>
      <br />
      <small class="muted">
        Placed by <Text>{placedBy}</Text>, {fullTime(placedAt)}
      </small>
    </>
  );
}

/** Who placed each of a session's holds, when and why. */
export function HoldList({ id }: { id: string }): VNode {
  return (
    <Loaded answer={useHolds(id)}>
      {(holds) => (
        <ul class="holds">
          {holds.map((hold) => (
            <li key={hold.id}>
              <HoldSummary {...hold} />
            </li>
          ))}
        </ul>
      )}
    </Loaded>
  );
}

/** A session that is on hold can take another, for another matter. */
export function HoldButton({ session: { id, hold }, onChange }: HoldProps): VNode {
  const [open, setOpen] = useState<"place" | "lift">();
  const dialog = { id, onChange, onClose: () => setOpen(undefined) };
  return (
    <>
      <Button icon="lock" onClick={() => setOpen("place")}>
        <span class="label">Place hold</span>
      </Button>
      {hold && <Button onClick={() => setOpen("lift")}>Lift hold</Button>}
      {open === "place" && <PlaceDialog {...dialog} />}
      {open === "lift" && <LiftDialog {...dialog} />}
    </>
  );
}

function PlaceDialog({ id, onChange, onClose }: DialogProps): VNode {
  const place = async (reason: string | undefined): Promise<void> => {
    await write(
      sessionPath(id, "/hold"),
      { method: "PUT", body: { reason } },
      (answer) => answer.sessionId === id && answer.hold === true,
    );
    toast("The session is on hold");
    onChange();
  };
  return (
    <FormDialog
      title="Place hold"
      action="Place hold"
      onClose={onClose}
      submit={(field) => place(field("reason"))}
    >
      <p>
        Until this hold and any others are lifted, <code>{id}</code> cannot be purged.
      </p>
      <Field
        label="Reason"
        name="reason"
        hint="Optional. Other auditors see it, and it is recorded in the service's trail."
      />
    </FormDialog>
  );
}

function LiftDialog({ id, onChange, onClose }: DialogProps): VNode {
  const path = sessionPath(id, "/hold");
  const listed = useHolds(id);
  const lift = async (holdId = ""): Promise<void> => {
    const { holds } = await write<{ holds: Hold[] }>(
      `${path}?${new URLSearchParams({ holdId })}`,
      { method: "DELETE" },
      (answer) =>
        answer.sessionId === id && !asArray(answer.holds).some((hold) => asObject(hold).id === holdId),
    );
    toast(holds.length > 0 ? "The hold is lifted, and the session is still on hold" : "The hold is lifted");
    onChange();
  };
  return (
    <FormDialog
      title="Lift hold"
      action="Lift hold"
      danger
      disabled={!listed.value?.length}
      onClose={onClose}
      submit={(field) => lift(field("holdId"))}
    >
      <p>
        Once all of its holds are lifted, <code>{id}</code> can be purged like any other session.
      </p>
      <Loaded answer={listed}>
        {(holds) => (
          <div class="stack" role="radiogroup" aria-label="The hold to lift">
            {holds.map((hold) => (
              <label key={hold.id}>
                <input
                  type="radio"
                  name="holdId"
                  value={hold.id}
                  required
                  defaultChecked={holds.length === 1}
                />{" "}
                <HoldSummary {...hold} />
              </label>
            ))}
            {holds.length === 0 && <p>It has no hold left.</p>}
          </div>
        )}
      </Loaded>
    </FormDialog>
  );
}
