import { acknowledges } from "@trajectory/core/events";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { sessionPath, write } from "../api/http.ts";
import { mayDecide, useCaller } from "../api/permissions.ts";
import { Button } from "../ui/controls.tsx";
import { Field, FormDialog } from "../ui/dialog.tsx";
import { attempt, toast } from "../ui/toasts.tsx";

interface DecideProps {
  sessionId: string;
  project: string;
  request: { id: string; actor: string };
}

export function Decide({ sessionId, project, request }: DecideProps): VNode | null {
  const [denying, setDenying] = useState(false);
  const [busy, setBusy] = useState(false);
  const caller = useCaller();
  if (!mayDecide(caller, project, request.actor)) {
    return caller.actor === request.actor ? (
      <small>You made this request, so someone else must decide it.</small>
    ) : null;
  }
  const decide = async (decision: "allowed" | "denied", reason?: string): Promise<void> => {
    const path = sessionPath(sessionId, `/approvals/${encodeURIComponent(request.id)}`);
    setBusy(true);
    try {
      await write(path, { method: "POST", body: { decision, reason } }, (answer) =>
        acknowledges(answer, [undefined]),
      );
    } finally {
      setBusy(false);
    }
    toast(decision === "allowed" ? "Allowed" : "Denied");
  };
  return (
    <div class="buttons">
      <Button look="primary" icon="check" disabled={busy} onClick={() => attempt(() => decide("allowed"))}>
        Allow
      </Button>
      <Button icon="close" disabled={busy} onClick={() => setDenying(true)}>
        Deny
      </Button>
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
