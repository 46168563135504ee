import { dayMs, formatCount } from "@trajectory/core";
import type { SeqRange } from "@trajectory/core/events";
import type { TargetedEvent, VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { clockTime, dayAndTime } from "../format.ts";
import { type Store, useStore } from "../store.ts";
import { Button } from "../ui/controls.tsx";
import { useSessionScope } from "./context.ts";
import { Lanes, laneNames } from "./lanes.tsx";
import { labelledSeqs, samplesMax, type Tick, TickStore } from "./ticks.ts";
import { fitted, lengthOf, seqAt, zoomEventsMin, zoomed } from "./zoom.ts";

/** The timeline reads nothing until a zoom or a drag has rested this long. */
const zoomSettleMs = 250;

interface TimelineProps {
  tickStore: TickStore;
  onScreen: Store<SeqRange | undefined>;
  /** Until the first rows are there, nothing else is fetched. */
  ready: boolean;
  onGo(seq: number): void;
}

interface TrackProps extends Pick<TimelineProps, "onScreen" | "onGo"> {
  range: SeqRange;
  head: number;
  children: VNode;
  onZoom(range: SeqRange | undefined): void;
}

const dragFractionMin = 0.008;
const clamp = (fraction: number): number => Math.min(1, Math.max(0, fraction));
const band = (from: number, to: number) => ({
  left: `${100 * clamp(Math.min(from, to))}%`,
  width: `${100 * Math.abs(clamp(to) - clamp(from))}%`,
});

function fractionOf(event: TargetedEvent<HTMLElement, MouseEvent>): number {
  const { left, width } = event.currentTarget.getBoundingClientRect();
  return clamp((event.clientX - left) / width);
}

/** A click goes there, a drag zooms to what it covered, and the wheel zooms about the pointer. */
function Track({ range, head, onScreen, onGo, onZoom, children }: TrackProps): VNode {
  const shown = useStore(onScreen);
  const [drag, setDrag] = useState<[from: number, to: number]>();
  const length = lengthOf(range);
  const at = shown?.first ?? range.first;
  const stride = Math.max(Math.ceil(length / 20), shown ? lengthOf(shown) : 1);
  const keys: Record<string, () => void> = {
    ArrowLeft: () => onGo(Math.max(1, at - stride)),
    ArrowRight: () => onGo(Math.min(head, at + stride)),
    Home: () => onGo(range.first),
    End: () => onGo(range.last),
    "+": () => onZoom(zoomed(range, 0.5, clamp((at - range.first) / length), head)),
    "-": () => onZoom(zoomed(range, 2, 0.5, head)),
  };
  return (
    <div
      class="track"
      role="slider"
      tabIndex={0}
      aria-label="Timeline"
      aria-valuemin={1}
      aria-valuemax={head}
      aria-valuenow={at}
      onKeyDown={(event) => {
        if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        keys[event.key]?.();
      }}
      onWheel={(event) => {
        event.preventDefault();
        const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
        if (sideways)
          onZoom(
            fitted(range.first + (event.deltaX / event.currentTarget.clientWidth) * length, length, head),
          );
        else onZoom(zoomed(range, 1.25 ** Math.sign(event.deltaY), fractionOf(event), head));
      }}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        if (event.button === 0) setDrag([fractionOf(event), fractionOf(event)]);
      }}
      onPointerMove={(event) => drag && setDrag([drag[0], fractionOf(event)])}
      onPointerCancel={() => setDrag(undefined)}
      onPointerUp={(event) => {
        if (!drag) return;
        const [from, to] = [Math.min(drag[0], fractionOf(event)), Math.max(drag[0], fractionOf(event))];
        if (to - from > dragFractionMin) onZoom(fitted(seqAt(range, from), (to - from) * length, head));
        onGo(seqAt(range, from));
        setDrag(undefined);
      }}
    >
      {children}
      {shown && shown.last >= range.first && shown.first <= range.last && (
        <span
          class="window"
          style={band((shown.first - range.first) / length, (shown.last + 1 - range.first) / length)}
        />
      )}
      {drag && <span class="window" style={band(...drag)} />}
    </div>
  );
}

/** Steps are evenly spaced, since agents idle for hours and then work for seconds; the axis gives their times. */
function Axis({ range, ticks }: { range: SeqRange; ticks: Tick[] }): VNode {
  const days = Math.abs((ticks.at(-1)?.timestamp ?? 0) - (ticks[0]?.timestamp ?? 0)) >= dayMs;
  const labels = labelledSeqs(range).map((seq, at) => {
    const tick = ticks.find((known) => known.seq === seq);
    return (
      <span key={at}>
        <b>#{formatCount(seq)}</b> {tick && (days ? dayAndTime : clockTime)(tick.timestamp)}
      </span>
    );
  });
  return <div class="axis">{labels}</div>;
}

export function Timeline({ tickStore, onScreen, ready, onGo }: TimelineProps): VNode {
  const { eventCount: head, sizeBytes } = useSessionScope().session;
  const [zoom, setZoom] = useState<SeqRange>();
  const range = zoom ?? { first: 1, last: head };
  const length = lengthOf(range);
  const changes = useStore(tickStore);
  const ticks = useMemo(() => tickStore.within(range), [tickStore, changes, range.first, range.last]);
  const sampled = !TickStore.readsWhole(length, sizeBytes / head);
  useEffect(() => {
    if (!ready) return;
    const controller = new AbortController();
    // The list reports a failure to read; the timeline is just left as it is.
    const fill = (): unknown =>
      tickStore.fill(range, sizeBytes / head, controller.signal).catch(() => undefined);
    const timer = setTimeout(fill, zoomSettleMs);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [tickStore, ready, range.first, range.last]);
  const scale = (factor: number): void => {
    const middle = seqAt(range, clamp(((onScreen.value?.first ?? 0) - range.first) / length));
    setZoom(fitted(middle - (length * factor) / 2, length * factor, head));
  };
  return (
    <div class="timeline">
      <div class="lane-names" aria-hidden="true">
        {laneNames.map((name) => (
          <span key={name}>{name}</span>
        ))}
      </div>
      <Track range={range} head={head} onScreen={onScreen} onGo={onGo} onZoom={setZoom}>
        <Lanes range={range} ticks={ticks} sampledColumns={sampled ? samplesMax : undefined} />
      </Track>
      <div class="zoom">
        <Button icon="plus" label="Zoom in" disabled={length <= zoomEventsMin} onClick={() => scale(0.25)} />
        <Button icon="minus" label="Zoom out" disabled={!zoom} onClick={() => scale(4)} />
        <Button
          icon="fit"
          label="Show the whole session"
          disabled={!zoom}
          onClick={() => setZoom(undefined)}
        />
        {sampled && <small title="Zoom in to see every event">Sampled</small>}
      </div>
      <Axis range={range} ticks={ticks} />
      {zoom && (
        <input
          type="range"
          aria-label="Move the timeline"
          min={1}
          max={head - length + 1}
          value={zoom.first}
          style={{ "--thumb": `${Math.max(4, (100 * length) / head)}%` }}
          onInput={(event) => setZoom(fitted(event.currentTarget.valueAsNumber, length, head))}
        />
      )}
    </div>
  );
}
