import { minuteMs } from "@trajectory/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { sessionLink } from "../address.ts";
import { type List, useAnswer, useRefresh } from "../api/answer.ts";
import { ask, eventPath, sessionPath } from "../api/http.ts";
import { promptPollMs } from "../api/polling.ts";
import type { ReadEvent, SessionInfo, WaitingApproval } from "../api/shapes.ts";
import { Scrutiny } from "../content/scrutiny.tsx";
import { Text } from "../content/text.tsx";
import { ago, fullTime } from "../format.ts";
import { intentOf } from "../session/call.ts";
import { Decide } from "../session/decide.tsx";
import { lacksCall, RequestTerms, readAsked } from "../session/request.tsx";
import { IntentBody } from "../session/step-body.tsx";
import { Badge, Button } from "../ui/controls.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, LoadedList } from "../ui/states.tsx";

/**
 * The list says nothing more of a decided request, so its card must find out by itself what has been erased since.
 * A tab that is left open may hold many such cards, and every poll is billed.
 */
const decidedPollMs = 5 * minuteMs;

const keyOf = ({ sessionId, id }: WaitingApproval): string => `${sessionId} ${id}`;

function Request({ approval, waiting }: { approval: WaitingApproval; waiting: boolean }): VNode {
  const { sessionId, id, project, actor, timestamp, summary } = approval;
  // The list has only the start of the params. An erasure changes that, and the request is then read again.
  const asked = useAnswer(
    async (signal) => ({
      ...(await readAsked(sessionId, await ask<ReadEvent>(eventPath(sessionId, id), { signal }), signal)),
      session: waiting ? undefined : await ask<SessionInfo>(sessionPath(sessionId), { signal }),
    }),
    [approval.tool, summary],
  );
  const awaitsCall = asked.value !== undefined && lacksCall(asked.value);
  useRefresh(asked, waiting ? (awaitsCall ? promptPollMs : undefined) : decidedPollMs);
  const { title } = asked.value?.session ?? approval;
  const { tool, riskLevel }: Partial<WaitingApproval> = asked.value?.request.erased ? {} : approval;
  return (
    <li class="card stack request">
      <div class="title">
        <h2>
          <Text>{tool ?? "A tool"}</Text>
        </h2>
        <code>{asked.value && <Text>{intentOf(asked.value.subject).paths.join(", ")}</Text>}</code>
        {riskLevel && (
          <Badge tone={/^(?:high|critical)$/i.test(riskLevel) ? "bad" : "plain"}>
            <Text>{`${riskLevel} risk`}</Text>
          </Badge>
        )}
      </div>
      <Loaded answer={asked}>
        {(shown) => (
          <>
            <IntentBody event={shown.subject} />
            <RequestTerms {...shown} />
          </>
        )}
      </Loaded>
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
        <Decide
          sessionId={sessionId}
          project={project}
          request={approval}
          shown={asked.value}
          waiting={waiting}
        />
      </footer>
    </li>
  );
}

/** Every request that this visit has listed keeps its place until it is cleared, and new ones go to the end. */
export function ApprovalsPage({ approvals }: { approvals: List<WaitingApproval> }): VNode {
  const [cards, setCards] = useState(() => new Map<string, WaitingApproval>());
  const listed = new Map(approvals.value?.map((approval) => [keyOf(approval), approval]));
  for (const [key, approval] of listed) cards.set(key, approval);
  // While the list has further pages, a request that left it may only have moved to one of those.
  const waits = (key: string): boolean => listed.has(key) || approvals.more !== undefined;
  const none = (
    <Empty icon="sealed" title="Nothing is waiting">
      <p>When an agent asks before it acts, its request appears here.</p>
    </Empty>
  );
  const clear = (
    <Button disabled={cards.size === listed.size} onClick={() => setCards(listed)}>
      Clear decided
    </Button>
  );
  return (
    <Page
      title="Approvals"
      lead="Requests that wait for a decision. Nobody can decide a request that they made."
      actions={clear}
    >
      <LoadedList list={{ ...approvals, value: approvals.value && [...cards] }} empty={none}>
        {(items) => (
          <ul class="stack">
            {items.map(([key, approval]) => (
              <Scrutiny key={key}>
                <Request approval={approval} waiting={waits(key)} />
              </Scrutiny>
            ))}
          </ul>
        )}
      </LoadedList>
    </Page>
  );
}
