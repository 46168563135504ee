/** What a person must know of a request for approval, on the Approvals page and in its session alike. */
import { asString, preview } from "@trajectory/core";
import { eventIdPattern, rulingOf } from "@trajectory/core/events";
import type { VNode } from "preact";
import { ask, eventPath } from "../api/http.ts";
import { problemOf } from "../api/problem.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { useAnyFolded } from "../content/scrutiny.tsx";
import { Text } from "../content/text.tsx";
import { fullTime } from "../format.ts";
import { Remark } from "../ui/remark.tsx";

const folderCharsMax = 1000;

export interface Asked {
  request: ReadEvent;
  /** The event that says what would be done: the request, or the call that it names. */
  subject: ReadEvent;
}

/** A request with no params of its own is about its call. */
export function callNamedBy({ data, erased }: ReadEvent): string | undefined {
  const id = asString(data.toolCallId) ?? "";
  return data.params === undefined && !erased && eventIdPattern.test(id) ? id : undefined;
}

export const lacksCall = ({ request, subject }: Asked): boolean =>
  subject === request && callNamedBy(request) !== undefined;

/** It fails if the request's call cannot be read, but not if that has yet to be recorded. */
export async function readAsked(sessionId: string, request: ReadEvent, signal: AbortSignal): Promise<Asked> {
  const callId = callNamedBy(request);
  try {
    return { request, subject: callId ? await ask(eventPath(sessionId, callId), { signal }) : request };
  } catch (error) {
    if (problemOf(error).members.code !== "event_not_found") throw error;
    return { request, subject: request };
  }
}

export function AskingRule({ request }: { request: ReadEvent }): VNode | null {
  const { action, rule = "", reason } = rulingOf(request) ?? {};
  if (action !== "ask") return null;
  return (
    <Remark icon="shield">
      Asked for by the rule{" "}
      <b>
        <Text>{rule}</Text>
      </b>
      <Text>{reason ? `: ${reason}` : "."}</Text>
    </Remark>
  );
}

/** The log holds what the agent said when it asked. Nothing says whether it is still there. */
function whoWaits({ data }: ReadEvent): string {
  return data.live === true
    ? "The agent said that it would wait for an answer. Whether it still does is not known."
    : "The agent did not say that it would wait for an answer from here.";
}

/** Where the call would run, which rule asks and why, and until when an answer counts. */
export function RequestTerms({ request, subject }: Asked): VNode {
  const expiresAt = rulingOf(request)?.expiresAt;
  const folder = asString(request.data.cwd);
  const folded = useAnyFolded();
  return (
    <div class="terms">
      {folded && <Remark icon="alert">It cannot be allowed while a part is behind “Show more”.</Remark>}
      {subject.erased && <Remark icon="alert">What it would do was erased, so it can only be denied.</Remark>}
      {lacksCall({ request, subject }) && (
        <Remark icon="alert">The call that it names is not recorded, so what it would do is unknown.</Remark>
      )}
      {folder && (
        <Remark icon="terminal">
          In{" "}
          <code>
            <Text>{preview(folder, folderCharsMax)}</Text>
          </code>
        </Remark>
      )}
      <AskingRule request={request} />
      {expiresAt !== undefined && (
        <Remark icon="clock">
          With no answer by <b>{fullTime(expiresAt)}</b>, it is denied.
        </Remark>
      )}
      <Remark icon="live">{whoWaits(request)}</Remark>
    </div>
  );
}
