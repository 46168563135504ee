import type { VNode } from "preact";
import { useList } from "../api/answer.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { SessionCell } from "../sessions/session-name.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { HoldButton } from "./hold.tsx";

export function HoldsPage(): VNode {
  const held = useList<SessionInfo>("/v1/sessions", "sessions", { hold: true });
  const columns: Column<SessionInfo>[] = [
    { name: "Session", kind: "main", cell: (session) => <SessionCell session={session} /> },
    { name: "Project", cell: ({ project }) => <Text>{project}</Text> },
    { name: "Owner", cell: ({ owner }) => <Text>{owner}</Text> },
    {
      name: "Actions",
      kind: "actions",
      cell: (session) => <HoldButton session={session} onChange={held.reload} />,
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
