import type { SeqRange } from "@trajectory/core/events";
import { isBookkeeping, linkOf } from "@trajectory/core/session";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { ReadEvent } from "../api/shapes.ts";
import { useStore } from "../store.ts";
import { Failure, Loading } from "../ui/states.tsx";
import { useSessionScope } from "./context.ts";
import type { Feed } from "./feed.ts";
import { RelatedEvents } from "./related-events.ts";
import { Scroller, spacersOf } from "./scroller.ts";
import { StepRow } from "./step-row.tsx";
import { eventIn, isDelegated, isInStory, type Step, stepsOf } from "./steps.ts";

export interface Shown {
  bookkeeping?: boolean;
  /** The selected event's row is shown even if it is bookkeeping. */
  selectedId?: string | undefined;
  /** An event that a link led to, which is listed even if the feed's filter leaves it out. */
  linked?: ReadEvent | undefined;
}

export function useSteps(
  sessionId: string,
  feed: Feed,
  { bookkeeping, selectedId, linked }: Shown = {},
): { steps: Step[]; related: RelatedEvents } {
  const related = useMemo(() => new RelatedEvents(sessionId, feed), [feed]);
  useEffect(() => () => related.close(), [related]);
  const { events, opened } = useStore(feed);
  const found = useStore(related);
  const delegated = isDelegated(useSessionScope().session);
  const extra = opened && linked && feed.passesOver(linked.seq) ? linked : undefined;
  const all = useMemo(() => stepsOf(extra ? [...events, extra] : events, found), [events, extra, found]);
  // Whatever a search finds is shown.
  const whole = bookkeeping || Boolean(feed.filter.search);
  feed.unseen = (event) =>
    !whole && event.id !== selectedId && isBookkeeping(event, delegated) && !linkOf(event);
  const steps = useMemo(
    () => all.filter((step) => whole || isInStory(step, delegated) || eventIn(step, selectedId)),
    [all, whole, delegated, selectedId],
  );
  return { steps, related };
}

export interface StepListProps {
  label: string;
  feed: Feed;
  steps: Step[];
  related: RelatedEvents;
  empty: ComponentChildren;
  selectedId?: string;
  unfolded?: boolean;
  /** Keeps the end in view. */
  pinned?: boolean;
  /** Floats over the foot of the list. */
  children?: ComponentChildren;
  onSelect(step: Step): void;
  onShow?(range: SeqRange | undefined): void;
  /** The reader scrolled up, or down to the session's end. */
  onMove?(to: "up" | "end"): void;
}

function useScroller(props: StepListProps): { element: { current: HTMLElement | null }; onScroll(): void } {
  const { feed, steps, related, pinned, onShow, onMove } = props;
  const { pending, unanswered } = useSessionScope();
  const element = useRef<HTMLElement>(null);
  const scroller = useRef<Scroller | undefined>(undefined);
  const last = useRef({
    opened: undefined as object | undefined,
    top: 0,
    holder: undefined as number | undefined,
  });
  // The rows on the page are still the old ones while this renders.
  scroller.current?.notePlace();

  const look = (): void => {
    const shown = scroller.current?.shown();
    last.current.top = element.current?.scrollTop ?? 0;
    scroller.current?.feedAhead();
    onShow?.(shown);
    if (!shown || (feed.value.loading && !feed.sparse)) return;
    const nothingToFind = new Set([...pending, ...unanswered]);
    for (const step of steps) {
      if (step.lead.seq >= shown.first && step.lead.seq <= shown.last) related.complete(step, nothingToFind);
    }
  };
  useLayoutEffect(() => {
    const made = new Scroller(element.current as HTMLElement, feed);
    scroller.current = made;
    return () => made.close();
  }, [feed]);
  useLayoutEffect(() => {
    const { opened } = feed.value;
    // A result's row moves up to its call once that is loaded, and whoever was sent to the result goes with it.
    const holder = steps.find(({ events }) => events.some(({ seq }) => seq === opened?.place))?.lead.seq;
    const moved =
      holder !== undefined &&
      holder !== last.current.holder &&
      scroller.current?.wasShown(last.current.holder);
    last.current.holder = holder;
    if (pinned) scroller.current?.show("end");
    else if (opened && (opened !== last.current.opened || moved)) scroller.current?.show(opened.place);
    else scroller.current?.keepPlace();
    last.current.opened = opened;
    look();
  });

  const onScroll = (): void => {
    const moved = (element.current?.scrollTop ?? 0) - last.current.top;
    if (scroller.current?.atEnd) {
      if (moved > 0) onMove?.("end");
    } else if (moved < 0) onMove?.("up");
    look();
  };
  return { element, onScroll };
}

const dayOf = ({ lead }: Step): string => new Date(lead.timestamp).toDateString();

export function StepList(props: StepListProps): VNode {
  const { label, feed, steps, empty, selectedId, unfolded = false, onSelect } = props;
  const { opened, loading, problem } = feed.value;
  const { element, onScroll } = useScroller(props);
  const { above, below } = spacersOf(feed);
  const { session } = useSessionScope();
  // A session with no prompt is one turn.
  const unprompted =
    session.counters.user_messages === 0 && feed.value.low === 0 && !steps.some(({ prompt }) => prompt);
  const exhausted = opened && !feed.has("earlier") && !feed.has("later");
  return (
    <div class="step-pane">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard's focus */}
      <section class="scroller" aria-label={label} tabIndex={0} ref={element} onScroll={onScroll}>
        <div class="spacer" style={{ height: `${above}px` }} />
        <ol class="steps">
          {steps.map((step, index) => (
            <StepRow
              key={step.lead.seq}
              step={step}
              newDay={dayOf(step) !== dayOf(steps[index - 1] ?? step)}
              selected={eventIn(step, selectedId)}
              beginsTurn={!feed.filter.search && (step.prompt || (index === 0 && unprompted))}
              unfolded={unfolded}
              onSelect={onSelect}
            />
          ))}
        </ol>
        <div class="spacer" style={{ height: `${below}px` }} />
        {exhausted && steps.length === 0 && empty}
      </section>
      <div class="floating">
        {props.children}
        {problem && <Failure problem={problem} retry={() => feed.retry()} />}
        {(loading || (!opened && !problem)) && (
          <Loading label={feed.filter.search ? "Searching" : "Loading"} />
        )}
      </div>
    </div>
  );
}
