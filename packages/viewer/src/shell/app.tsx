import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { type Address, address } from "../address.ts";
import { type List, useAnswer, useList, useRefresh } from "../api/answer.ts";
import { credential, identityChanges, personalName } from "../api/credential.ts";
import { ask, mePath } from "../api/http.ts";
import { CallerContext, useCaller } from "../api/permissions.ts";
import { promptPollMs, relaxedPollMs } from "../api/polling.ts";
import { type Problem, problemOf, refusesCaller } from "../api/problem.ts";
import type { Caller, WaitingApproval } from "../api/shapes.ts";
import { signOut } from "../api/sign-out.ts";
import { SearchPage } from "../search/search-page.tsx";
import { SessionPage } from "../session/session-page.tsx";
import { ApprovalsPage } from "../sessions/approvals-page.tsx";
import { SessionsPage } from "../sessions/sessions-page.tsx";
import { useStore } from "../store.ts";
import { ExportsPage } from "../team/exports-page.tsx";
import { HoldsPage } from "../team/holds-page.tsx";
import { KeysPage } from "../team/keys-page.tsx";
import { Button } from "../ui/controls.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { Toasts, toast } from "../ui/toasts.tsx";
import { NoAccessPage } from "./no-access.tsx";
import { SignInPage } from "./sign-in.tsx";
import { sectionsOf, TopBar } from "./top-bar.tsx";

function CurrentPage({ path, query, approvals }: Address & { approvals: List<WaitingApproval> }): VNode {
  const [section = "sessions", id, tab] = path;
  const offered = Object.hasOwn(sectionsOf(useCaller()), section);
  const [error, reset] = useErrorBoundary();
  if (error) return <Failure problem={problemOf(error)} retry={reset} />;
  if (!offered) {
    return (
      <Empty icon="alert" title="There is no such page for your role">
        <a href="#/sessions">All sessions</a>
      </Empty>
    );
  }
  if (section === "approvals") return <ApprovalsPage approvals={approvals} />;
  if (section === "search") return <SearchPage query={query} />;
  if (section === "exports") return <ExportsPage />;
  if (section === "holds") return <HoldsPage />;
  if (section === "keys") return <KeysPage />;
  return id ? (
    <SessionPage id={id} tab={tab} query={query} />
  ) : (
    <SessionsPage query={query} waiting={approvals.value?.length ?? 0} />
  );
}

function Workspace(): VNode {
  const { path, query } = useStore(address);
  const [section = "sessions", id] = path;
  const approvals = useList<WaitingApproval>("/v1/approvals", "approvals");
  useRefresh(approvals, section === "approvals" ? promptPollMs : relaxedPollMs);
  useEffect(() => {
    if (approvals.value && !id) approvals.reload();
  }, [section, id]);
  const count = approvals.value?.length;
  return (
    <>
      <TopBar section={section} waiting={count ? `${count}${approvals.more ? "+" : ""}` : undefined} />
      <main key={`${section} ${id}`}>
        <CurrentPage path={path} query={query} approvals={approvals} />
      </main>
    </>
  );
}

/** Says so when the tab goes from one person to another, which a sign-in in another tab can cause. */
function useChangeOfPerson(actor: string | undefined): void {
  const last = useRef(actor);
  useEffect(() => {
    if (!actor) return;
    if (last.current && last.current !== actor) toast(`You are now signed in as ${personalName() ?? actor}`);
    last.current = actor;
  }, [actor]);
}

function Gate({ signInProblem }: { signInProblem: Problem | undefined }): VNode {
  const changes = useStore(identityChanges);
  const firstChanges = useRef(changes).current;
  const {
    value: caller,
    problem,
    reload,
  } = useAnswer((signal) => ask<Caller>(mePath, { signal }), [changes]);
  useChangeOfPerson(caller?.actor);
  if (problem && refusesCaller(problem)) {
    const Refused = problem.status === 401 ? SignInPage : NoAccessPage;
    return <Refused refusal={problem} signInProblem={changes === firstChanges ? signInProblem : undefined} />;
  }
  if (problem) {
    return (
      <main class="page">
        <Failure problem={problem} retry={reload} />
        {credential.value && <Button onClick={signOut}>Sign out</Button>}
      </main>
    );
  }
  if (!caller) return <Loading />;
  return (
    <CallerContext.Provider value={caller}>
      <Workspace />
    </CallerContext.Provider>
  );
}

export function App(props: { signInProblem: Problem | undefined }): VNode {
  return (
    <>
      <Gate {...props} />
      <Toasts />
    </>
  );
}
