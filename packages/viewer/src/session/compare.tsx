import { formatCount, plural } from "@trajectory/core";
import { Line } from "@trajectory/core/events";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { sessionLink } from "../address.ts";
import { type Answer, useAnswer, useList } from "../api/answer.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { ago } from "../format.ts";
import { SessionCell } from "../sessions/session-name.tsx";
import { Badge } from "../ui/controls.tsx";
import { Empty, Failure, Loaded, LoadedList, Loading } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { useSessionScope } from "./context.ts";
import type { LiveState } from "./live.ts";
import { useParting } from "./parting.ts";
import { countOf, lastInCommon } from "./restore-plan.ts";
import { readRestores } from "./restores.ts";
import { Scope, useLiveSession } from "./scope.tsx";
import { StepList, useSteps } from "./step-list.tsx";
import { useFeed } from "./use-feed.ts";

interface SideProps {
  side: "Parent" | "Fork";
  line: Line;
  /** The last seq that this line shares with the other. */
  shared: number;
  restores: number;
}

function Side({ side, line, shared, restores }: SideProps): VNode {
  const { session } = useSessionScope();
  const feed = useFeed(session.id, { floor: shared, activeOnly: true }, session.eventCount, restores);
  useLayoutEffect(() => void feed.open(1), [feed]);
  return (
    <div class="side">
      <header>
        <Badge tone="accent">{side}</Badge>
        <a class="clipped" href={sessionLink(session.id)}>
          {session.id}
        </a>
        <span class="muted">{plural(countOf(line.after(shared)), "event")} since</span>
      </header>
      <StepList
        {...useSteps(session.id, feed)}
        feed={feed}
        label={`${side}'s steps`}
        empty={<Empty icon="flag" title="Nothing has happened here since" />}
        onSelect={() => undefined}
      />
    </div>
  );
}

function ForkList({ parent }: { parent: SessionInfo }): VNode {
  const children = useList<SessionInfo>("/v1/sessions", "sessions", { parent: parent.id, sort: "created" });
  const forks = { ...children, value: children.value?.filter(({ relation }) => relation === "fork") };
  const none = (
    <Empty icon="fork" title="No forks yet">
      <p>
        Choose “Fork from here” on any event to try another way. The fork is then shown here, beside this
        session.
      </p>
    </Empty>
  );
  return (
    <div class="tab-page">
      <LoadedList list={forks} empty={none}>
        {(items) => (
          <Table
            label="Forks"
            rows={items}
            columns={[
              { name: "Fork", kind: "main", cell: (fork) => <SessionCell session={fork} /> },
              { name: "Made by", cell: ({ owner }) => <Text>{owner}</Text> },
              { name: "Updated", cell: ({ updatedAt }) => ago(updatedAt) },
              {
                name: "Actions",
                kind: "actions",
                cell: ({ id }) => (
                  <a class="button" href={sessionLink(id, {}, "compare")}>
                    Compare
                  </a>
                ),
              },
            ]}
          />
        )}
      </LoadedList>
    </div>
  );
}

/** A session's active line, which is undefined until the session and its restores have been read. */
function useActiveLine({ session, restores }: LiveState): Answer<Line> {
  const read = useAnswer(
    async (signal) => session && readRestores(session.id, signal),
    [session?.id, restores],
  );
  return { ...read, value: session && read.value && new Line(read.value, session.eventCount) };
}

interface BothSidesProps {
  parentSession: SessionInfo;
  parent: LiveState;
  parentLine: Line;
  live: LiveState;
  forkLine: Line;
  /** The last seq that is on both lines, and the events up to it in words. */
  common: number;
  start: string;
}

function BothSides({
  parentSession,
  parent,
  parentLine,
  live,
  forkLine,
  common,
  start,
}: BothSidesProps): VNode {
  const { session } = useSessionScope();
  const parting = useParting(
    { id: parentSession.id, head: parentSession.eventCount, restores: parent.restores },
    { id: session.id, head: session.eventCount, restores: live.restores },
    common,
  );
  return (
    <Loaded answer={parting}>
      {([inParent, inFork]) => (
        <>
          <p class="toolbar muted">
            Both have the same first {start}.
            {inFork > common &&
              ` They then take the same steps, up to #${formatCount(inParent)} in the parent and #${formatCount(inFork)} in the fork.`}{" "}
            What was restored away is left out.
          </p>
          <div class="panes">
            <Scope session={parentSession} live={parent}>
              <Side side="Parent" line={parentLine} shared={inParent} restores={parent.restores} />
            </Scope>
            <Side side="Fork" line={forkLine} shared={inFork} restores={live.restores} />
          </div>
        </>
      )}
    </Loaded>
  );
}

/** `copied` is the last seq that the fork took from its parent. A restore in either can make them part before it. */
function Comparison({
  parentId,
  live,
  copied,
}: {
  parentId: string;
  live: LiveState;
  copied: number;
}): VNode {
  const parent = useLiveSession(parentId).value;
  const parentLine = useActiveLine(parent);
  const forkLine = useActiveLine(live);
  const problem = parent.problem ?? parentLine.problem;
  if (!parentLine.value && !problem) return <Loading />;
  return (
    <Loaded answer={forkLine}>
      {(line) => {
        const common = lastInCommon(line, parentLine.value ?? line, copied);
        const count = countOf(line.ranges) - countOf(line.after(common));
        const start = `${plural(count, "event")}, up to #${formatCount(common)}`;
        if (parent.session && parentLine.value) {
          const lines = { parentLine: parentLine.value, forkLine: line };
          return <BothSides {...{ parent, live, common, start, ...lines }} parentSession={parent.session} />;
        }
        return (
          <>
            <p class="toolbar muted">The fork inherited {start}. What was restored away is left out.</p>
            <div class="panes">
              <div class="side">{problem && <Failure problem={problem} />}</div>
              <Side side="Fork" line={line} shared={common} restores={live.restores} />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

/** A fork's active line beside its parent's, from where they part; for any other session, the forks to choose from. */
export function Forks({ live }: { live: LiveState }): VNode {
  const { session } = useSessionScope();
  if (session.relation !== "fork" || !session.parentId) return <ForkList parent={session} />;
  if (!live.forked) return <Loading />;
  return <Comparison parentId={session.parentId} live={live} copied={live.forked.seq - 1} />;
}
