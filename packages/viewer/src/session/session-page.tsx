import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Problem } from "../api/problem.ts";
import type { CostOfRuns, Report, SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { nameOf } from "../sessions/session-name.tsx";
import { useTitle } from "../ui/page.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { Forks } from "./compare.tsx";
import { SessionHeader } from "./header.tsx";
import type { LiveSession } from "./live.ts";
import { MessageBox } from "./message-box.tsx";
import { inlineValue, isQuickToRead, OverviewContext, useGuardedCalls, useWhole } from "./overview.ts";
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
  const { session, problem } = watched.value;
  useTitle(session ? nameOf(session) : id);
  if (problem && (!session || problem.status === 410)) return <Unreadable problem={problem} />;
  return session ? <OpenSession key={id} {...{ watched, session, tab, query }} /> : <Loading />;
}

interface OpenSessionProps extends Omit<SessionPageProps, "id"> {
  watched: LiveSession;
  session: SessionInfo;
}

function OpenSession({ watched, session, tab, query }: OpenSessionProps): VNode {
  const live = watched.value;
  const { state, problem } = live;
  const [asked, setAsked] = useState(false);
  const wanted = asked || isQuickToRead(session);
  // The state is asked for with the first rows, which the longer reads then do not hold up.
  const ready = wanted && live.caughtUp === true;
  const reportAnswer = useWhole<Report>(session, "/report", {}, ready || tab === "report", live.restores);
  const turnsAnswer = useWhole<CostOfRuns>(
    session,
    "/cost",
    { turns: true },
    ready && tab === undefined,
    live.restores,
  );
  const [report, turns] = [inlineValue(reportAnswer), inlineValue(turnsAnswer)];
  const guarded = useGuardedCalls(report);
  const update = (): void => {
    reportAnswer.reload();
    turnsAnswer.reload();
  };
  const overview = useMemo(
    () => ({
      turns,
      readTo: turnsAnswer.readTo,
      guarded,
      load: turnsAnswer.problem ? turnsAnswer.reload : wanted ? undefined : () => setAsked(true),
    }),
    [turns, turnsAnswer.problem, guarded, wanted],
  );
  return (
    <div class="session">
      <Scope session={session} live={live}>
        <SessionHeader
          session={session}
          state={state}
          report={report}
          lag={reportAnswer.lagging && report ? { readTo: reportAnswer.readTo, update } : undefined}
          tab={tab}
          onChange={() => watched.describe()}
        />
        {problem && <Failure problem={problem} />}
        {tab === "report" ? (
          <ReportTab report={reportAnswer} show={query.get("show")} />
        ) : tab === "compare" ? (
          <Forks live={live} />
        ) : (
          <OverviewContext.Provider value={overview}>
            <Trajectory live={live} query={query} />
          </OverviewContext.Provider>
        )}
        {tab === undefined && <MessageBox />}
      </Scope>
    </div>
  );
}
