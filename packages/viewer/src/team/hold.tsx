import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { sessionPath, write } from "../api/http.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Button } from "../ui/controls.tsx";
import { Field, FormDialog } from "../ui/dialog.tsx";
import { toast } from "../ui/toasts.tsx";

interface HoldProps {
  session: SessionInfo;
  onChange(): unknown;
}

export function HoldButton({ session: { id, hold }, onChange }: HoldProps): VNode {
  const [open, setOpen] = useState(false);
  const action = hold ? "Lift hold" : "Place hold";
  const change = async (reason: string | undefined): Promise<void> => {
    await write(
      sessionPath(id, "/hold"),
      hold ? { method: "DELETE" } : { method: "PUT", body: { reason } },
      (answer) => answer.sessionId === id && answer.hold === !hold,
    );
    toast(hold ? "The hold is lifted" : "The session is on hold");
    onChange();
  };
  return (
    <>
      <Button icon="lock" onClick={() => setOpen(true)}>
        <span class="label">{action}</span>
      </Button>
      {open && (
        <FormDialog
          title={action}
          action={action}
          danger={hold}
          onClose={() => setOpen(false)}
          submit={(field) => change(field("reason"))}
        >
          <p>
            {hold ? "Once the hold is lifted, " : "While it is on hold, "}
            <code>{id}</code>
            {hold ? " can be purged like any other session." : " cannot be purged."}
          </p>
          {!hold && (
            <Field label="Reason" name="reason" hint="Optional. It is recorded in the service's trail." />
          )}
        </FormDialog>
      )}
    </>
  );
}
