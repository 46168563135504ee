import { formatCount, shellWord } from "@trajectory/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../api/answer.ts";
import { ask, sessionPath, startJob } from "../api/http.ts";
import { useCaller } from "../api/permissions.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { trajectoryCommand } from "../commands.ts";
import { fullTime } from "../format.ts";
import { Button, Snippet } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Loaded } from "../ui/states.tsx";
import { attempt } from "../ui/toasts.tsx";

interface SealProps {
  session: SessionInfo;
  onChange(): Promise<unknown>;
}

async function readSeal(sessionId: string, signal: AbortSignal) {
  const [proof, ledger] = await Promise.all([
    ask<{ sealed: { seq: number; hash: string } | null; sealedAt: number | null }>(
      sessionPath(sessionId, "/proof"),
      { signal },
    ),
    ask<{ verifierKey: string | null }>("/v1/ledger", { signal }),
  ]);
  return { ...proof, verifierKey: ledger.verifierKey };
}

function SealDialog({ session, onChange, onClose }: SealProps & { onClose(): void }): VNode {
  const seal = useAnswer((signal) => readSeal(session.id, signal), [session.id]);
  const [busy, setBusy] = useState(false);
  const admin = useCaller().role === "admin";
  const sealNow = async (): Promise<void> => {
    setBusy(true);
    await attempt(() =>
      startJob("/v1/jobs", { kind: "seal" })
        .then((finished) => finished())
        .then(onChange),
    );
    setBusy(false);
    seal.reload();
  };
  return (
    <Dialog title="Proof" onClose={onClose}>
      <Loaded answer={seal}>
        {({ sealed, sealedAt, verifierKey }) => (
          <div class="stack">
            <p>
              A sealed event is in the team's signed ledger, so changing or removing it would show. New events
              are sealed on a schedule.
            </p>
            <Facts
              facts={{
                Sealed: `${formatCount(sealed?.seq ?? 0)} of ${formatCount(session.eventCount)} events`,
                "Sealed at": sealedAt && fullTime(sealedAt),
                "Sealed hash": sealed && <code>{sealed.hash}</code>,
                "Head hash": sealed?.hash !== session.head.hash && <code>{session.head.hash}</code>,
              }}
            />
            <p>This page only repeats what the server says. To check it against the signature:</p>
            <Snippet
              text={trajectoryCommand(
                `verify --session ${session.id} --verifier-key ${shellWord(verifierKey ?? "KEY")}`,
              )}
            />
            <p class="muted">
              Use the verifier key that you saved when the server was set up, if you have it.
            </p>
            {admin && (sealed?.seq ?? 0) < session.eventCount && (
              <footer>
                <Button look="primary" icon="sealed" disabled={busy} onClick={sealNow}>
                  Seal now
                </Button>
              </footer>
            )}
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function SealButton({ session, onChange }: SealProps): VNode {
  const [open, setOpen] = useState(false);
  const { sealedSeq, eventCount } = session;
  const partly = sealedSeq > 0 ? `Sealed to #${formatCount(sealedSeq)}` : "Not sealed yet";
  return (
    <>
      <Button
        icon={sealedSeq > 0 ? "sealed" : "shield"}
        data-sealed={sealedSeq >= eventCount}
        onClick={() => setOpen(true)}
      >
        <span class="label">{sealedSeq >= eventCount ? "Sealed" : partly}</span>
      </Button>
      {open && <SealDialog session={session} onChange={onChange} onClose={() => setOpen(false)} />}
    </>
  );
}
