import { localCaller } from "@trajectory/core/auth";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { personalName } from "../api/credential.ts";
import { mayAudit, useCaller } from "../api/permissions.ts";
import type { Caller } from "../api/shapes.ts";
import { signOut } from "../api/sign-out.ts";
import { Text } from "../content/text.tsx";
import { Button } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";
import { Icon } from "../ui/icon.tsx";
import { Menu } from "../ui/menu.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { Switcher } from "./switcher.tsx";
import { switchTheme } from "./theme.ts";

/** The pages that a caller is offered, by the first word of their address. */
export function sectionsOf(caller: Caller): Record<string, string> {
  return {
    sessions: "Sessions",
    search: "Search",
    approvals: "Approvals",
    ...(mayAudit(caller) && { exports: "Exports", holds: "Holds" }),
    ...(caller.role === "admin" && { keys: "Keys" }),
  };
}

const shortcuts = {
  "Ctrl K": "Open a session",
  "/": "Search",
  "j k": "Next and previous row",
  Enter: "Open or fold the row",
  "g G": "Start and end of the session",
  "n N": "Next and previous match",
  b: "Show bookkeeping",
  e: "Expand all",
  l: "Follow live",
  f: "Fork from the selected event",
  r: "Restore to the selected event",
  Esc: "Close",
  "← → + -": "On the timeline: move and zoom",
};

function ShortcutsDialog({ onClose }: { onClose(): void }): VNode {
  const facts = Object.entries(shortcuts).map(([keys, effect]) => [
    effect,
    keys.split(" ").map((key) => <kbd key={key}>{key}</kbd>),
  ]);
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <Facts facts={Object.fromEntries(facts)} />
    </Dialog>
  );
}

function Identity({ actor, role, projects }: Caller): VNode {
  const name = personalName();
  return (
    <Menu icon="user" label={role}>
      <Facts
        facts={{
          Name: name && <Text>{name}</Text>,
          Actor: <Text>{actor}</Text>,
          Role: role,
          Projects: projects[0] && <Text>{projects.join(", ")}</Text>,
        }}
      />
      <button type="button" class="item" onClick={signOut}>
        Sign out <Icon name="leave" />
      </button>
    </Menu>
  );
}

export function TopBar({ section, waiting }: { section: string; waiting: string | undefined }): VNode {
  const caller = useCaller();
  const [dialog, setDialog] = useState<"switcher" | "shortcuts">();
  const close = (): void => setDialog(undefined);
  useShortcuts({ "mod+k": () => setDialog("switcher"), "?": () => setDialog("shortcuts") });
  return (
    <header class="top-bar">
      <a class="brand" href="#/sessions">
        <span class="logo">
          <Icon name="logo" />
        </span>
        Trajectory
      </a>
      <nav aria-label="Main">
        {Object.entries(sectionsOf(caller)).map(([name, label]) => (
          <a key={name} href={`#/${name}`} aria-current={name === section ? "page" : undefined}>
            {label}
            {name === "approvals" && waiting && <span class="badge warn">{waiting}</span>}
          </a>
        ))}
      </nav>
      <div class="buttons">
        <Button icon="list" onClick={() => setDialog("switcher")}>
          <span class="label">Open a session</span>
          <kbd>Ctrl K</kbd>
        </Button>
        <Button icon="help" label="Keyboard shortcuts" onClick={() => setDialog("shortcuts")} />
        <Button icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        {caller.actor !== localCaller.actor && <Identity {...caller} />}
      </div>
      {dialog === "switcher" && <Switcher onClose={close} />}
      {dialog === "shortcuts" && <ShortcutsDialog onClose={close} />}
    </header>
  );
}
