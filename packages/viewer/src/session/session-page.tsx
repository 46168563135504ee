import type { VNode } from "preact";
import type { Problem } from "../api/problem.ts";
import { Text } from "../content/text.tsx";
import { nameOf } from "../sessions/session-name.tsx";
import { useTitle } from "../ui/page.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { Forks } from "./compare.tsx";
import { SessionHeader } from "./header.tsx";
import { MessageBox } from "./message-box.tsx";
import { ReportTab } from "./report.tsx";
import { Scope, useLiveSession } from "./scope.tsx";
import { Trajectory } from "./trajectory.tsx";

function Unreadable({ problem }: { problem: Problem }): VNode {
  const titles: Record<number, string> = { 404: "No such session", 410: "This session was purged" };
  return (
    <Empty icon="alert" title={titles[problem.status] ?? "This session cannot be read"}>
      <p role="alert">
        <Text>{problem.message}</Text>
      </p>
      <a href="#/sessions">All sessions</a>
    </Empty>
  );
}

interface SessionPageProps {
  id: string;
  tab: string | undefined;
  query: URLSearchParams;
}

export function SessionPage({ id, tab, query }: SessionPageProps): VNode {
  const watched = useLiveSession(id);
  const live = watched.value;
  const { session, state, problem } = live;
  useTitle(session ? nameOf(session) : id);
  if (problem && (!session || problem.status === 410)) return <Unreadable problem={problem} />;
  if (!session) return <Loading />;
  return (
    <div class="session">
      <Scope session={session} live={live}>
        <SessionHeader session={session} state={state} tab={tab} onChange={() => watched.describe()} />
        {problem && <Failure problem={problem} />}
        {tab === "report" ? (
          <ReportTab />
        ) : tab === "compare" ? (
          <Forks live={live} />
        ) : (
          <Trajectory live={live} query={query} />
        )}
        {tab === undefined && <MessageBox />}
      </Scope>
    </div>
  );
}
