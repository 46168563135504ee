import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { address, sessionLink } from "../address.ts";
import { useAnswer } from "../api/answer.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { Value } from "../content/value.tsx";
import { useStore } from "../store.ts";
import { Remark } from "../ui/remark.tsx";
import { Loaded } from "../ui/states.tsx";
import { useSessionScope } from "./context.ts";
import { Decide } from "./decide.tsx";
import { AskingRule, callNamedBy, RequestTerms, readAsked } from "./request.tsx";
import type { Step } from "./steps.ts";

/** Whether a request waits, or did while its row was on the page. Such a row keeps its shape once it is decided. */
export function useHasWaited(request: ReadEvent | undefined): boolean {
  const { pending } = useSessionScope();
  const waited = useRef(false);
  waited.current ||= request !== undefined && pending.has(request.id);
  return waited.current;
}

function Waiting({ request, call }: { request: ReadEvent; call: ReadEvent | undefined }): VNode {
  const { session, pending } = useSessionScope();
  const needsCall = callNamedBy(request) !== undefined;
  const subject = needsCall ? call : request;
  // The row may lack the call: the list holds a part of the session, and a filter may leave calls out.
  const fetched = useAnswer(
    async (signal) => (subject ? undefined : readAsked(session.id, request, signal)),
    [request.id, subject?.id],
  );
  // A link led to this request, and the reader has chosen nothing since.
  const arrival = useRef(address.value).current;
  const linked = useStore(address) === arrival && arrival.query.get("event") === request.id;
  const shown = subject ? { request, subject } : fetched.value;
  return (
    <div class={linked ? "terms linked" : "terms"}>
      {!subject && (
        <Loaded answer={fetched}>{(asked) => <Value value={asked?.subject.data.params} />}</Loaded>
      )}
      {shown && <RequestTerms {...shown} />}
      <Decide
        sessionId={session.id}
        project={session.project}
        request={request}
        shown={shown}
        waiting={pending.has(request.id)}
      />
    </div>
  );
}

/** The part of a row in which its request is decided. The row itself shows the request's params, or else its call's. */
export function RowRequest({ step: { request, action, decisions } }: { step: Step }): VNode | null {
  const waited = useHasWaited(request);
  if (!request) return null;
  if (waited) return <Waiting request={request} call={action} />;
  if (request.inherited && decisions.length === 0) {
    return (
      <Remark icon="fork">
        This is a copy. The request is decided{" "}
        <a href={sessionLink(request.sessionId, { event: request.id })}>where it was made</a>.
      </Remark>
    );
  }
  return <AskingRule request={request} />;
}
