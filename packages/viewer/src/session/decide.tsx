import { acknowledges } from "@trajectory/core/events";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { sessionPath, write } from "../api/http.ts";
import { mayDecide, useCaller } from "../api/permissions.ts";
import { useAnyFolded } from "../content/scrutiny.tsx";
import { Badge } from "../ui/controls.tsx";
import { Field, FormDialog } from "../ui/dialog.tsx";
import { SteadyButton } from "../ui/steady-button.tsx";
import { attempt, toast } from "../ui/toasts.tsx";
import type { Asked } from "./request.tsx";

type Decision = "allowed" | "denied";

interface DecideProps {
  sessionId: string;
  project: string;
  request: { id: string; actor: string };
  /** What is on the page of the request. Nothing can be decided until it is there. */
  shown: Asked | undefined;
  waiting: boolean;
}

/** Allow and Deny. The outcome then takes their place at the same height, so that nothing below it moves. */
export function Decide({ sessionId, project, request, shown, waiting }: DecideProps): VNode {
  const [denying, setDenying] = useState(false);
  const [busy, setBusy] = useState(false);
  const [decided, setDecided] = useState<Decision>();
  const caller = useCaller();
  const folded = useAnyFolded();
  // A restore can make a decided request wait again.
  useLayoutEffect(() => {
    if (waiting) setDecided(undefined);
  }, [waiting]);

  if (decided || !waiting) {
    return (
      <div class="decide" role="status">
        <Badge tone={decided && (decided === "allowed" ? "good" : "bad")}>
          {decided ? `You ${decided} this` : "No longer waiting"}
        </Badge>
      </div>
    );
  }
  if (!mayDecide(caller, project, request.actor)) {
    return (
      <small class="decide">
        {caller.actor === request.actor
          ? "You made this request, so someone else must decide it."
          : "An admin, or a member of this project, can decide it."}
      </small>
    );
  }
  const decide = async (decision: Decision, reason?: string): Promise<void> => {
    const path = sessionPath(sessionId, `/approvals/${encodeURIComponent(request.id)}`);
    setBusy(true);
    try {
      await write(path, { method: "POST", body: { decision, reason } }, (answer) =>
        acknowledges(answer, [undefined]),
      );
    } finally {
      setBusy(false);
    }
    setDecided(decision);
    setDenying(false);
    toast(decision === "allowed" ? "Allowed" : "Denied");
  };
  const allowable = shown && !shown.subject.erased && !folded;
  return (
    <div class="decide">
      <SteadyButton
        look="primary"
        icon="check"
        disabled={busy || !allowable}
        onClick={() => attempt(() => decide("allowed"))}
      >
        Allow
      </SteadyButton>
      <SteadyButton icon="close" disabled={busy || !shown} onClick={() => setDenying(true)}>
        Deny
      </SteadyButton>
      {denying && (
        <FormDialog
          title="Deny this request"
          action="Deny"
          danger
          onClose={() => setDenying(false)}
          submit={(field) => decide("denied", field("reason"))}
        >
          <Field
            label="Reason"
            name="reason"
            hint="Optional. It is recorded with the decision, under your name."
          />
        </FormDialog>
      )}
    </div>
  );
}
