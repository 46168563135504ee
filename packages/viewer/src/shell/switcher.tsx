import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { navigate, sessionLink } from "../address.ts";
import { useList } from "../api/answer.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { SessionCell } from "../sessions/session-name.tsx";
import { TypedBox } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const focusable = [...event.currentTarget.querySelectorAll<HTMLElement>("input, a")];
  focusable[focusable.indexOf(event.target as HTMLElement) + by]?.focus();
}

/** Opens a session from anywhere. Enter takes the first that matches. */
export function Switcher({ onClose }: { onClose(): void }): VNode {
  const [q, setQ] = useState("");
  const list = useList<SessionInfo>("/v1/sessions", "sessions", { q });
  const openFirst = (typed: string): void => {
    const first = list.value?.[0];
    // The list lags behind the typing, and its first session is only the right one once it has caught up.
    if (!first || typed !== q) return;
    navigate(sessionLink(first.id));
    onClose();
  };
  return (
    <Dialog title="Open a session" onClose={onClose}>
      <form
        class="stack switcher"
        onKeyDown={moveFocus}
        onSubmit={(event) => {
          event.preventDefault();
          openFirst(event.currentTarget.querySelector("input")?.value ?? "");
        }}
      >
        <TypedBox label="Title, id or first message" value={q} onChange={setQ} />
        <LoadedList list={list} empty={<Empty icon="search" title="No sessions match" />}>
          {(sessions) => (
            <ul>
              {sessions.map((session) => (
                <li key={session.id}>
                  <SessionCell session={session} onOpen={onClose} />
                </li>
              ))}
            </ul>
          )}
        </LoadedList>
      </form>
    </Dialog>
  );
}
