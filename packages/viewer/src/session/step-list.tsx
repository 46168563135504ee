import type { SeqRange } from "@trajectory/core/events";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useStore } from "../store.ts";
import { Failure, Loading } from "../ui/states.tsx";
import { useSessionScope } from "./context.ts";
import type { Feed } from "./feed.ts";
import { RelatedEvents } from "./related-events.ts";
import { Scroller, spacersOf } from "./scroller.ts";
import { StepRow } from "./step-row.tsx";
import { type Step, stepsOf } from "./steps.ts";

export function useSteps(sessionId: string, feed: Feed): { steps: Step[]; related: RelatedEvents } {
  const related = useMemo(() => new RelatedEvents(sessionId, feed), [feed]);
  useEffect(() => () => related.close(), [related]);
  const { events } = useStore(feed);
  const found = useStore(related);
  return { steps: useMemo(() => stepsOf(events, found), [events, found]), related };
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
  const last = useRef({ opened: undefined as object | undefined, top: 0 });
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
    if (pinned) scroller.current?.show("end");
    else if (opened && opened !== last.current.opened) scroller.current?.show(opened.place);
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
              selected={step.events.some(({ id }) => id === selectedId)}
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
