import { asString, formatDuration } from "@trajectory/core";
import { exitStatusOf, type Judgement, outcomeOf } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { Text } from "../content/text.tsx";
import { Badge } from "../ui/controls.tsx";
import { useSessionScope } from "./context.ts";
import { brief } from "./headline.ts";
import { OverviewContext } from "./overview.ts";
import { answerOf, type Step } from "./steps.ts";

/** Which rule decided a call, or that the rules never saw it. */
function RuleMark({ step: { action, judgement } }: { step: Step }): VNode | null {
  const reported = useContext(OverviewContext).guarded?.get(action?.id ?? "");
  const { guarded, outage, rule } = reported ?? judgement?.guard ?? {};
  const says = reported ? reported.rule_action : judgement?.guard.action;
  if (guarded)
    return rule ? (
      <Badge icon="shield" title={`The rule says ${says}`}>
        <Text>{`Rule: ${rule}`}</Text>
      </Badge>
    ) : null;
  if (!reported && !outage) return null;
  const why = outage
    ? "The agent could not reach the service, and went ahead"
    : "It was never put to the rules";
  return rule && says !== "allow" ? (
    <Badge tone="bad" icon="alert" title={`${why}. The rule says ${says}`}>
      <Text>{`Not enforced: ${rule}`}</Text>
    </Badge>
  ) : (
    <Badge tone="warn" title={why}>
      Not guarded
    </Badge>
  );
}

/** What came of a row's call or, for a result that stands alone, what that result says. */
export function outcomeIn({ judgement, result }: Step): Partial<Pick<Judgement, "status" | "failed">> {
  return judgement ?? (result ? outcomeOf(result.data) : {});
}

export function Marks({ step }: { step: Step }): VNode {
  const { pending, unanswered } = useSessionScope();
  const { call, request, lead, events, judgement, standing: decision } = step;
  const waiting = request && pending.has(request.id);
  const { status, failed } = outcomeIn(step);
  const took = judgement?.durationMs ?? null;
  const answer = answerOf(step);
  const ranCommand = judgement?.kind === "shell" && status !== "not_run";
  const exit = useMemo(
    () => (answer && ranCommand ? exitStatusOf(answer.data) : undefined),
    [answer, ranCommand],
  );
  const subagent = asString(lead.data.subagent);
  return (
    <span class="marks">
      {subagent && (
        <Badge icon="agent">
          <Text>{`Subagent ${brief(subagent)}`}</Text>
        </Badge>
      )}
      <RuleMark step={step} />
      {waiting && request.data.riskLevel && (
        <Badge>
          <Text>{`${brief(request.data.riskLevel)} risk`}</Text>
        </Badge>
      )}
      {waiting && (
        <Badge tone="warn" icon="clock">
          Awaiting approval
        </Badge>
      )}
      {decision && !waiting && (
        <Badge
          tone={decision.verdict === "denied" ? "bad" : decision.verdict === "allowed" ? "good" : "plain"}
          icon={decision.verified ? "sealed" : undefined}
          title={decision.verified ? "Verified by the server" : "As the agent recorded it"}
        >
          <Text>{decision.word.replace(/^./, (letter) => letter.toUpperCase())}</Text>
        </Badge>
      )}
      {judgement?.differs && (
        <Badge tone="bad" icon="alert">
          Differs from its request
        </Badge>
      )}
      {failed && <Badge tone="bad">Failed</Badge>}
      {exit !== undefined && <span class="exit">exit {exit}</span>}
      {status === "not_run" && <Badge tone="warn">Not run</Badge>}
      {status === "unknown" && <Badge tone="warn">Outcome unknown</Badge>}
      {call && !waiting && status === "no_result" && unanswered.has(call.id) && (
        <Badge tone="warn" icon="alert">
          No result
        </Badge>
      )}
      {events.some(({ erased }) => erased) && (
        <Badge tone="warn" icon="lock">
          Erased
        </Badge>
      )}
      {events.some(({ redacted }) => redacted) && <Badge icon="lock">Masked</Badge>}
      {lead.inherited && <Badge icon="fork">Inherited</Badge>}
      {lead.restoredAway && <Badge icon="restore">Restored away</Badge>}
      {took !== null && <span class="took">{formatDuration(took)}</span>}
    </span>
  );
}
