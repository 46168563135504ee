import { visible } from "@trajectory/core";
import type { Listener } from "@trajectory/core/access";
import { acknowledges } from "@trajectory/core/events";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useAnswer, useRefresh } from "../api/answer.ts";
import { ask, sessionPath, write } from "../api/http.ts";
import { newId } from "../api/ids.ts";
import { relaxedPollMs } from "../api/polling.ts";
import { Button } from "../ui/controls.tsx";
import { Loaded } from "../ui/states.tsx";
import { attempt } from "../ui/toasts.tsx";
import { useSessionScope } from "./context.ts";
import { ResumeCommand } from "./resume-command.tsx";

/** Whether a message would reach an agent. It is asked only while someone writes one. */
function WhoListens({ sessionId }: { sessionId: string }): VNode {
  const answer = useAnswer(
    (signal) => ask<{ listener: Listener | null }>(sessionPath(sessionId, "/listener"), { signal }),
    [sessionId],
  );
  useRefresh(answer, relaxedPollMs);
  return (
    <Loaded answer={answer}>
      {({ listener }) =>
        listener ? (
          <p role="status">{visible(`${listener.agent} is listening, as ${listener.actor}.`)}</p>
        ) : (
          <>
            <p role="status">
              <b>No agent is known to be listening.</b> A message is recorded, but may get no answer.
            </p>
            <ResumeCommand sessionId={sessionId} />
          </>
        )
      }
    </Loaded>
  );
}

/** Appends a `user.message`. Whoever may fork a session may also send it one. */
export function MessageBox(): VNode | null {
  const { session, fork: mayWrite } = useSessionScope();
  const [content, setContent] = useState("");
  const [writing, setWriting] = useState(false);
  const [busy, setBusy] = useState(false);
  // The same text keeps its id until it is acknowledged, so that sending it again records it once.
  const id = useMemo(newId, [content]);
  if (!mayWrite) return null;
  const ready = !busy && content.trim() !== "";
  const send = async (): Promise<void> => {
    const body = { id, type: "user.message", data: { content } };
    setBusy(true);
    await attempt(async () => {
      await write(sessionPath(session.id, "/events"), { method: "POST", body }, (answer) =>
        acknowledges(answer, [id]),
      );
      setContent("");
    }, "The message is recorded");
    setBusy(false);
  };
  return (
    <section class="message-box" aria-label="Send a message">
      {writing && (
        <div class="listener">
          <div>
            <WhoListens sessionId={session.id} />
          </div>
          <Button icon="close" label="Hide this" onClick={() => setWriting(false)} />
        </div>
      )}
      <div class="compose">
        <textarea
          aria-label="Message to the agent"
          placeholder="Message to the agent"
          rows={Math.min(content.split("\n").length, 6)}
          value={content}
          readOnly={busy}
          onFocus={() => setWriting(true)}
          onInput={(event) => setContent(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && ready && send()}
        />
        <Button disabled={!ready} onClick={send}>
          Send
        </Button>
      </div>
    </section>
  );
}
