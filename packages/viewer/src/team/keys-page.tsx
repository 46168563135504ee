import { auditingRoles, defaultProject, type Role } from "@trajectory/core/auth";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Answer, listItems, readItems, useAnswer } from "../api/answer.ts";
import { write } from "../api/http.ts";
import type { KeyInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { fullDay } from "../format.ts";
import { Badge, Button, Snippet, TypedBox } from "../ui/controls.tsx";
import { Dialog, Field, FormDialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, LoadedList } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

const roles: Record<Role, string> = {
  agent: "Agent: records its own sessions",
  member: "Member: reads, forks and approves in its projects",
  auditor: "Auditor: reads everything, exports and holds",
  admin: "Admin: everything",
};

function CreateDialog({ onCreated, onClose }: { onCreated(key: string): void; onClose(): void }): VNode {
  const [role, setRole] = useState("agent");
  const create = async (field: (name: string) => string | undefined): Promise<void> => {
    const projects = field("projects")
      ?.split(/[,，、]/)
      .map((project) => project.trim())
      .filter(Boolean);
    const expires = field("expires");
    const expiresAt = expires && new Date(`${expires}T00:00`).getTime();
    const body = { name: field("name"), role: field("role"), projects, expiresAt };
    const made = await write<{ key: string }>(
      "/v1/keys",
      { method: "POST", body },
      ({ key }) => typeof key === "string",
    );
    onCreated(made.key);
  };
  return (
    <FormDialog title="New key" action="Create key" submit={create} onClose={onClose}>
      <Field
        label="Name"
        name="name"
        required
        hint="Keys of one name are one actor, so a key can be rotated."
      />
      <Field label="Role" name="role" options={roles} onInput={setRole} />
      {auditingRoles.includes(role as Role) ? (
        <p class="muted">
          This key reaches every project. To limit one to some projects, make it a member’s.
        </p>
      ) : (
        <Field
          label="Projects"
          name="projects"
          hint="Separated by commas. With none, the project “default”."
        />
      )}
      <Field
        label="Expires"
        name="expires"
        type="date"
        hint="Optional. It stops working when this day starts."
      />
    </FormDialog>
  );
}

/** An auditor's or an admin's key is not limited by the projects that it may list. */
function reachOf({ role, projects }: KeyInfo): string {
  return auditingRoles.includes(role) ? "All" : projects.join(", ") || defaultProject;
}

function statusOf({ revokedAt, expiresAt }: KeyInfo): VNode {
  if (revokedAt) return <Badge>Revoked</Badge>;
  if (expiresAt && expiresAt <= Date.now()) return <Badge>Expired</Badge>;
  return <Badge tone="good">{expiresAt ? `Until ${fullDay(expiresAt)}` : "Active"}</Badge>;
}

function columnsOf(revoke: (key: KeyInfo) => void): Column<KeyInfo>[] {
  return [
    {
      name: "Name",
      kind: "main",
      cell: ({ name, id }) => (
        <>
          <b>
            <Text>{name}</Text>
          </b>{" "}
          <code class="muted">{id}</code>
        </>
      ),
    },
    { name: "Role", cell: ({ role }) => role },
    { name: "Projects", cell: (key) => <Text>{reachOf(key)}</Text> },
    { name: "Created", cell: ({ createdAt }) => fullDay(createdAt) },
    { name: "By", kind: "wide", cell: ({ createdBy }) => <Text>{createdBy}</Text> },
    { name: "Status", cell: statusOf },
    {
      name: "Actions",
      kind: "actions",
      cell: (key) => !key.revokedAt && <Button onClick={() => revoke(key)}>Revoke</Button>,
    },
  ];
}

function revokeKey({ id }: KeyInfo): Promise<KeyInfo> {
  return write(
    `/v1/keys/${id}`,
    { method: "DELETE" },
    (answer) => answer.id === id && Boolean(answer.revokedAt),
  );
}

/** The server lists keys by their random ids, so it takes all of them to know which are the newest. */
async function readKeys(signal: AbortSignal): Promise<KeyInfo[]> {
  const { items } = await readItems<KeyInfo>("/v1/keys", "keys", {}, Number.POSITIVE_INFINITY, signal);
  return items.sort((a, b) => b.createdAt - a.createdAt);
}

function KeyList({ keys, onRevoke }: { keys: Answer<KeyInfo[]>; onRevoke(key: KeyInfo): void }): VNode {
  const [wanted, setWanted] = useState("");
  const [count, setCount] = useState(listItems);
  const matching = keys.value?.filter((key) =>
    [key.name, key.id, key.role, reachOf(key)].join(" ").toLowerCase().includes(wanted.trim().toLowerCase()),
  );
  const more = (matching?.length ?? 0) > count ? () => setCount(count + listItems) : undefined;
  return (
    <>
      <div class="filters">
        <TypedBox label="Find a key" value={wanted} onChange={setWanted} />
      </div>
      <LoadedList
        list={{ ...keys, value: matching?.slice(0, count), more }}
        empty={<Empty icon="key" title={wanted ? "No keys match" : "No keys yet"} />}
      >
        {(rows) => <Table label="Keys" rows={rows} columns={columnsOf(onRevoke)} keyOf={({ id }) => id} />}
      </LoadedList>
    </>
  );
}

export function KeysPage(): VNode {
  const keys = useAnswer(readKeys, []);
  const [creating, setCreating] = useState(false);
  const [created, setCreated] = useState<string>();
  const [revoking, setRevoking] = useState<KeyInfo>();
  const onCreated = (key: string): void => {
    setCreating(false);
    setCreated(key);
    keys.reload();
  };
  return (
    <Page
      title="Keys"
      lead="Credentials for agents and people. The server keeps only their hashes."
      actions={
        <Button look="primary" icon="plus" onClick={() => setCreating(true)}>
          New key
        </Button>
      }
    >
      <KeyList keys={keys} onRevoke={setRevoking} />
      {creating && <CreateDialog onCreated={onCreated} onClose={() => setCreating(false)} />}
      {created && (
        <Dialog title="Copy the key now" onClose={() => setCreated(undefined)}>
          <div class="stack">
            <p>It is never shown again.</p>
            <Snippet text={created} />
          </div>
        </Dialog>
      )}
      {revoking && (
        <FormDialog
          title="Revoke this key"
          action="Revoke"
          danger
          onClose={() => setRevoking(undefined)}
          submit={() => revokeKey(revoking).then(keys.reload)}
        >
          <p>
            Whatever uses{" "}
            <b>
              <Text>{revoking.name}</Text>
            </b>{" "}
            (<code>{revoking.id}</code>) is refused within seconds. This cannot be undone.
          </p>
        </FormDialog>
      )}
    </Page>
  );
}
