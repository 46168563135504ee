import type { VNode } from "preact";
import { sessionLink } from "../address.ts";
import { type List, useAnswer } from "../api/answer.ts";
import { ask, eventPath } from "../api/http.ts";
import type { ReadEvent, WaitingApproval } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { ago, fullTime } from "../format.ts";
import { intentOf } from "../session/call.ts";
import { Decide } from "../session/decide.tsx";
import { IntentBody } from "../session/step-body.tsx";
import { Badge } from "../ui/controls.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, LoadedList } from "../ui/states.tsx";

/** The list has only the start of the params, and nobody should allow what they have not seen. */
async function readIntent(
  { sessionId, id, toolCallId, summary }: WaitingApproval,
  signal: AbortSignal,
): Promise<ReadEvent> {
  const request = (): Promise<ReadEvent> => ask(eventPath(sessionId, id), { signal });
  if (summary || !toolCallId) return request();
  // A request with no params of its own is about its call, which may not have been recorded yet.
  return ask<ReadEvent>(eventPath(sessionId, toolCallId), { signal }).catch(request);
}

function Request({ approval }: { approval: WaitingApproval }): VNode {
  const { sessionId, id, project, title, tool, riskLevel, actor, timestamp, live } = approval;
  const intent = useAnswer((signal) => readIntent(approval, signal), []);
  return (
    <li class="card stack request">
      <div class="title">
        <h2>
          <Text>{tool ?? "A tool"}</Text>
        </h2>
        <code class="clipped">
          {intent.value && <Text>{intentOf(intent.value).paths.slice(0, 5).join(", ")}</Text>}
        </code>
        {riskLevel && (
          <Badge tone={/^(?:high|critical)$/i.test(riskLevel) ? "bad" : "plain"}>
            <Text>{`${riskLevel} risk`}</Text>
          </Badge>
        )}
        {live && (
          <Badge tone="warn" icon="live">
            The agent is waiting
          </Badge>
        )}
      </div>
      <Loaded answer={intent}>{(event) => <IntentBody event={event} />}</Loaded>
      <footer>
        <p class="meta">
          <a href={sessionLink(sessionId, { event: id })}>
            <Text>{title || sessionId}</Text>
          </a>
          <span>
            <Text>{project}</Text>
          </span>
          <span>
            <Text>{actor}</Text>
          </span>
          <span title={fullTime(timestamp)}>{ago(timestamp)}</span>
        </p>
        <Decide sessionId={sessionId} project={project} request={approval} />
      </footer>
    </li>
  );
}

export function ApprovalsPage({ approvals }: { approvals: List<WaitingApproval> }): VNode {
  const none = (
    <Empty icon="sealed" title="Nothing is waiting">
      <p>When an agent asks before it acts, its request appears here.</p>
    </Empty>
  );
  return (
    <Page
      title="Approvals"
      lead="Requests that wait for a decision. Nobody can decide a request that they made."
    >
      <LoadedList list={approvals} empty={none}>
        {(items) => (
          <ul class="stack">
            {items.map((approval) => (
              <Request key={`${approval.sessionId} ${approval.id}`} approval={approval} />
            ))}
          </ul>
        )}
      </LoadedList>
    </Page>
  );
}
