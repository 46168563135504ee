import { shellWord } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useCaller } from "../api/permissions.ts";
import { trajectoryCommand } from "../commands.ts";
import { Select, Snippet } from "../ui/controls.tsx";
import { useSessionScope } from "./context.ts";

const agents = { dsh: "DeepSeek Harness", codex: "Codex", "claude-code": "Claude Code" };

/** The command that continues a session, at first in the agent that recorded the one on the page. */
export function ResumeCommand({ sessionId }: { sessionId: string }): VNode {
  const { recordedBy = "" } = useSessionScope();
  const [agent, setAgent] = useState(Object.hasOwn(agents, recordedBy) ? recordedBy : "dsh");
  const keyed = useCaller().actor !== localCaller.actor;
  return (
    <div class="resume">
      <div class="buttons">
        To continue it in <Select label="Agent" value={agent} onChange={setAgent} options={agents} /> run:
      </div>
      <Snippet text={trajectoryCommand(`session resume ${shellWord(sessionId)} --agent ${agent}`)} />
      <small>
        Run it in the checkout, or wherever the package is installed
        {keyed && ", after signing in there or setting TRAJECTORY_KEY"}.
        {agent === "claude-code" && " Resuming has not been tried with the real Claude Code."}
      </small>
    </div>
  );
}
