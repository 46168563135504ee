import { shellWord } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import type { VNode } from "preact";
import { useCaller } from "../api/permissions.ts";
import { serverUrl, trajectoryCommand } from "../commands.ts";
import { Snippet } from "../ui/controls.tsx";
import { Empty } from "../ui/states.tsx";

function ways(keyed: boolean): Record<string, string> {
  const url = serverUrl();
  const event = '{"type":"user.message","data":{"content":"Hello"}}';
  return {
    "Record Claude Code as it works": trajectoryCommand("setup claude-code"),
    "Import the logs that Codex has written": trajectoryCommand("import ~/.codex/sessions"),
    "Send OpenTelemetry": [
      `export OTEL_EXPORTER_OTLP_ENDPOINT=${shellWord(url)}`,
      ...(keyed ? ['export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$TRAJECTORY_KEY"'] : []),
    ].join("\n"),
    "Append from any language": [
      `curl ${shellWord(`${url}/v1/sessions/hello/events`)}`,
      ...(keyed ? ['-H "Authorization: Bearer $TRAJECTORY_KEY"'] : []),
      "-H 'Content-Type: application/json'",
      `-d '${event}'`,
    ].join(" \\\n  "),
  };
}

/** What a deployment with no sessions shows. */
export function Connect(): VNode {
  const { actor, role } = useCaller();
  const keyed = actor !== localCaller.actor;
  return (
    <>
      <Empty icon="logo" title="Connect an agent">
        <p>There are no sessions yet. The first one appears here as soon as its first event arrives.</p>
        <p>Run the commands in the checkout, or wherever the package is installed.</p>
        {keyed && (
          <p>
            Set <code>TRAJECTORY_KEY</code> to a key with the agent role.{" "}
            {role === "admin" ? <a href="#/keys">Create one</a> : "An admin can create one"}.
          </p>
        )}
      </Empty>
      <div class="ways">
        {Object.entries(ways(keyed)).map(([title, text]) => (
          <section key={title} class="card stack">
            <h3>{title}</h3>
            <Snippet text={text} />
          </section>
        ))}
      </div>
    </>
  );
}
