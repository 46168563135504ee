import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useList } from "../api/answer.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { SessionCell } from "../sessions/session-name.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { HoldButton, HoldList } from "./hold.tsx";

export function HoldsPage(): VNode {
  const held = useList<SessionInfo>("/v1/sessions", "sessions", { hold: true });
  /** How often this page has changed each session's holds, so that only that session's are read again. */
  const [changes, setChanges] = useState(new Map<string, number>());
  const changed = (id: string): void => {
    setChanges((old) => new Map(old).set(id, (old.get(id) ?? 0) + 1));
    held.reload();
  };
  const columns: Column<SessionInfo>[] = [
    {
      name: "Session",
      kind: "main",
      cell: (session) => (
        <>
          <SessionCell session={session} />
          <HoldList key={changes.get(session.id)} id={session.id} />
        </>
      ),
    },
    { name: "Project", cell: ({ project }) => <Text>{project}</Text> },
    { name: "Owner", cell: ({ owner }) => <Text>{owner}</Text> },
    {
      name: "Actions",
      kind: "actions",
      cell: (session) => (
        <div class="buttons">
          <HoldButton session={session} onChange={() => changed(session.id)} />
        </div>
      ),
    },
  ];
  const none = (
    <Empty icon="lock" title="No session is on hold">
      <p>Open a session and choose “Place hold”.</p>
    </Empty>
  );
  return (
    <Page title="Holds" lead="A session on legal hold cannot be purged until all of its holds are lifted.">
      <LoadedList list={held} empty={none}>
        {(rows) => <Table label="Holds" rows={rows} columns={columns} keyOf={({ id }) => id} />}
      </LoadedList>
    </Page>
  );
}
