import { plural } from "@trajectory/core";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { sessionLink } from "../address.ts";
import { useList } from "../api/answer.ts";
import type { SessionInfo } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { ago } from "../format.ts";
import { SessionCell } from "../sessions/session-name.tsx";
import { Badge } from "../ui/controls.tsx";
import { Empty, Failure, LoadedList, Loading } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { useSessionScope } from "./context.ts";
import type { LiveState } from "./live.ts";
import { Scope, useLiveSession } from "./scope.tsx";
import { StepList, useSteps } from "./step-list.tsx";
import { useFeed } from "./use-feed.ts";

interface SideProps {
  side: "Parent" | "Fork";
  /** The last seq that both have. */
  shared: number;
  restores: number;
}

function Side({ side, shared, restores }: SideProps): VNode {
  const { session } = useSessionScope();
  const feed = useFeed(session.id, { floor: shared }, session.eventCount, restores);
  useLayoutEffect(() => void feed.open(1), [feed]);
  return (
    <div class="side">
      <header>
        <Badge tone="accent">{side}</Badge>
        <a class="clipped" href={sessionLink(session.id)}>
          {session.id}
        </a>
        <span class="muted">{plural(session.eventCount - shared, "event")} since</span>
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

function ParentSide({ id, shared }: { id: string; shared: number }): VNode {
  const live = useLiveSession(id).value;
  if (!live.session)
    return <div class="side">{live.problem ? <Failure problem={live.problem} /> : <Loading />}</div>;
  return (
    <Scope session={live.session} live={live}>
      <Side side="Parent" shared={shared} restores={live.restores} />
    </Scope>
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

/** A fork beside its parent, from where they part; for any other session, the forks to choose from. */
export function Forks({ live: { forked, restores } }: { live: LiveState }): VNode {
  const { session } = useSessionScope();
  if (session.relation !== "fork" || !session.parentId) return <ForkList parent={session} />;
  if (!forked) return <Loading />;
  const shared = forked.seq - 1;
  return (
    <>
      <p class="toolbar muted">
        <span>
          Both have the same first {plural(shared, "event")}, up to{" "}
          <a href={sessionLink(session.id, { event: forked.parentId })}>{forked.parentId}</a>.
        </span>
      </p>
      <div class="panes">
        <ParentSide id={session.parentId} shared={shared} />
        <Side side="Fork" shared={shared} restores={restores} />
      </div>
    </>
  );
}
