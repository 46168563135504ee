import { plural, secondMs } from "@trajectory/core";
import type { SeqRange } from "@trajectory/core/events";
import { eventTypes, isProposal } from "@trajectory/core/events";
import { isBookkeeping } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { changeQuery } from "../address.ts";
import { patternFor } from "../content/matches.ts";
import { SearchContext } from "../content/text.tsx";
import { Store } from "../store.ts";
import { Button } from "../ui/controls.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { Empty } from "../ui/states.tsx";
import { useSessionScope } from "./context.ts";
import type { Feed, FeedFilter, Place } from "./feed.ts";
import { type Filters, filtersOf } from "./filters.ts";
import { Inspector } from "./inspector.tsx";
import type { LiveState } from "./live.ts";
import { findEvent, pageReader } from "./reading.ts";
import { moveSelection, moveToMatch, rowOf, select, stepWith, useInspected } from "./selection.ts";
import { StepList, useSteps } from "./step-list.tsx";
import type { Step } from "./steps.ts";
import { TickStore } from "./ticks.ts";
import { Timeline } from "./timeline.tsx";
import { Toolbar } from "./toolbar.tsx";
import { useFeed } from "./use-feed.ts";

function feedFilterOf(
  { search, hiddenTypes, hideRestored, hideInherited }: Filters,
  live: LiveState,
): FeedFilter {
  return {
    search,
    types: hiddenTypes.length > 0 ? eventTypes.filter((type) => !hiddenTypes.includes(type)) : undefined,
    activeOnly: hideRestored,
    floor: hideInherited && live.forked ? live.forked.seq - 1 : 0,
  };
}

/** While following, a read that failed is tried again after this long. */
const retryMs = 3 * secondMs;

/** Following the session's end: on while the URL says so, and paused from the head at which the reader left. */
function useFollow(feed: Feed, following: boolean) {
  const [pausedAt, setPausedAt] = useState<number>();
  const resume = (): void => {
    setPausedAt(undefined);
    if (feed.has("later")) feed.open("end");
  };
  const pause = (): void => {
    if (following) setPausedAt((head) => head ?? feed.value.head);
  };
  const toggle = (): void => {
    changeQuery({ follow: !following && 1 });
    if (!following) resume();
  };
  const { problem } = feed.value;
  useEffect(() => {
    if (!following || !problem) return;
    const timer = setTimeout(() => feed.retry(), retryMs);
    return () => clearTimeout(timer);
  }, [feed, following, problem]);
  const missed = following && pausedAt !== undefined ? feed.value.head - pausedAt : undefined;
  return { pinned: following && pausedAt === undefined, missed, pause, resume, toggle };
}

/** Where the guard's rulings were recorded before the transcript, the story starts after them, at the first prompt. */
async function openAtStart(feed: Feed, sessionId: string): Promise<void> {
  await feed.open(1);
  const { events, opened } = feed.value;
  const first = events.find((event) => !isBookkeeping(event));
  if (feed.sparse || !first || !isProposal(first)) return;
  // If this fails, the list is still open at its first event.
  const prompt = await findEvent(sessionId, { type: "user.message" }, () => true).catch(() => undefined);
  if (prompt && feed.value.opened === opened) await feed.open(prompt.seq);
}

interface Landmarks {
  pinned: boolean;
  pause(): void;
  /** The selected event's seq, or "unknown" until it has been fetched. */
  selected: number | "unknown" | undefined;
  onScreen: Store<SeqRange | undefined>;
}

/** Opens each new feed where the reader would expect, and brings a newly selected event into view. */
function useOpening(
  feed: Feed,
  { pinned, pause, selected, onScreen }: Landmarks,
  step: Step | undefined,
): void {
  const { session } = useSessionScope();
  const previous = useRef<{ feed?: Feed; selected?: number | undefined }>({});
  useLayoutEffect(() => {
    if (selected === "unknown") return;
    const { feed: before, selected: selectedBefore } = previous.current;
    previous.current = { feed, selected };
    // A newly selected event outranks both following and the reader's last place.
    const target = selected === selectedBefore ? undefined : selected;
    if (target) pause();
    if (before === feed) {
      if (step) rowOf(step)?.scrollIntoView({ block: "nearest" });
      else if (selected) feed.open(selected);
      return;
    }
    const { search } = feed.filter;
    // A new search starts from the top. After any other change, the reader stays where they were.
    const sameSearch = before !== undefined && before.filter.search === search;
    const kept = sameSearch ? onScreen.value?.first : before && search ? 1 : selected;
    const place = target ?? (pinned ? "end" : kept);
    if (place) feed.open(place);
    else openAtStart(feed, session.id);
  }, [feed, selected]);
}

export function Trajectory({ live, query }: { live: LiveState; query: URLSearchParams }): VNode {
  const { session, fork, restore } = useSessionScope();
  const filters = filtersOf(query);
  const selectedId = query.get("event") ?? undefined;
  const feed = useFeed(session.id, feedFilterOf(filters, live), session.eventCount, live.restores);
  const inspected = useInspected(session.id, selectedId, live.restores);
  const event = inspected.value?.event;
  // An event is listed against the filter only if it was selected under that filter, which takes a link.
  const filterKey = JSON.stringify(feed.filter);
  const filterAtSelection = useMemo(() => filterKey, [selectedId]);
  const linked = filterAtSelection === filterKey ? event : undefined;
  const { steps, related } = useSteps(session.id, feed, {
    bookkeeping: filters.bookkeeping,
    selectedId,
    linked,
  });
  const step = stepWith(steps, selectedId);
  const follow = useFollow(feed, query.has("follow"));
  const [unfolded, setUnfolded] = useState(false);
  const onScreen = useMemo(() => new Store<SeqRange | undefined>(undefined), []);
  const tickStore = useMemo(() => new TickStore(pageReader(session.id)), [live.restores]);
  const pattern = useMemo(() => patternFor(filters.search), [filters.search]);

  const selected = selectedId && !inspected.problem ? (event?.seq ?? "unknown") : undefined;
  useOpening(feed, { pinned: follow.pinned, pause: follow.pause, selected, onScreen }, step);
  useLayoutEffect(() => tickStore.add(feed.value.events), [tickStore, feed.value.events]);
  const go = (place: Place): void => {
    follow.pause();
    feed.open(place);
  };
  const move = (by: 1 | -1): void => {
    follow.pause();
    moveSelection(steps, step, by, onScreen.value?.first);
  };
  const toMatch = (by: 1 | -1): unknown => filters.search && moveToMatch(feed, selectedId, event?.seq, by);
  useShortcuts({
    n: () => toMatch(1),
    N: () => toMatch(-1),
    b: () => changeQuery({ bookkeeping: !filters.bookkeeping && 1 }),
    j: () => move(1),
    k: () => move(-1),
    g: () => go(1),
    G: () => feed.open("end"),
    e: () => setUnfolded(!unfolded),
    l: follow.toggle,
    f: () => event && fork?.(event),
    r: () => event && restore?.(event),
    Escape: () => changeQuery({ event: undefined }),
  });

  return (
    <SearchContext.Provider value={pattern}>
      <Toolbar
        {...{ filters, feed, selectedId, unfolded }}
        onMatch={toMatch}
        following={query.has("follow")}
        onFollow={follow.toggle}
        onUnfold={() => setUnfolded(!unfolded)}
      />
      <Timeline tickStore={tickStore} onScreen={onScreen} ready={feed.value.opened !== undefined} onGo={go} />
      <div class="panes">
        <StepList
          {...{ feed, steps, related, selectedId, unfolded }}
          label="Steps"
          empty={feed.value.events.length > 0 ? <OnlyBookkeeping /> : <NothingShown />}
          pinned={follow.pinned}
          onSelect={(chosen) => {
            follow.pause();
            select(chosen);
          }}
          onShow={(range) => range && onScreen.set(range)}
          onMove={(to) => (to === "up" ? follow.pause() : follow.missed !== undefined && follow.resume())}
        >
          {follow.missed !== undefined && (
            <Button look="primary" icon="down" onClick={follow.resume}>
              {follow.missed > 0 ? `${plural(follow.missed, "new event")}: resume` : "Paused: resume"}
            </Button>
          )}
        </StepList>
        {selectedId && <Inspector eventId={selectedId} answer={inspected} step={step} />}
      </div>
    </SearchContext.Provider>
  );
}

function OnlyBookkeeping(): VNode {
  return (
    <Empty icon="settings" title="Only bookkeeping so far">
      <p>No prompt, reply or call is among these events.</p>
      <Button onClick={() => changeQuery({ bookkeeping: 1 })}>Show the bookkeeping</Button>
    </Empty>
  );
}

function NothingShown(): VNode {
  return (
    <Empty icon="search" title="No events match">
      <p>The whole session was searched.</p>
      <Button onClick={() => changeQuery({ q: undefined, hide: undefined })}>
        Clear the search and filters
      </Button>
    </Empty>
  );
}
