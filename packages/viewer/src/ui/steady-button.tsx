import type { ComponentProps, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./controls.tsx";

/** Longer than a slow double click, and than a hand takes to stop once the eye has seen a change. */
const settleMs = 900;
const lookEveryMs = 100;

interface Position {
  onScreen: string;
  /** Its place in the content and that content's height, which scrolling alone does not change. */
  inLayout: string;
}

/** Undefined while nobody can see the element, because its tab is hidden or a dialog covers it. */
function positionOf(element: Element): Position | undefined {
  const dialog = document.querySelector("dialog[open]");
  if (document.hidden || (dialog && !dialog.contains(element))) return undefined;
  const { left, top } = element.getBoundingClientRect();
  let scrolled = 0;
  let height = 0;
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    scrolled += outer.scrollTop;
    height += outer.scrollHeight;
  }
  return {
    onScreen: [left, top].map(Math.round).join(),
    inLayout: [left, top + scrolled, height].map(Math.round).join(),
  };
}

/** The reader's own scrolling is no move. Scrolling that follows new content is one. */
function hasMoved(before: Position | undefined, now: Position | undefined): boolean {
  return !before || !now || (before.onScreen !== now.onScreen && before.inLayout !== now.inLayout);
}

type Props = Omit<ComponentProps<typeof Button>, "onClick"> & { onClick?(): void };

/**
 * A button for what cannot be taken back. It takes no click just after it has appeared, moved or been enabled, since
 * that click was aimed at something else. The keyboard names its target, so it never has to wait.
 */
export function SteadyButton({ onClick, ...props }: Props): VNode {
  const holder = useRef<HTMLSpanElement>(null);
  const last = useRef<{ position?: Position; movedAt: number }>({ movedAt: 0 });
  const [steady, setSteady] = useState(false);
  const look = (): boolean => {
    const position = holder.current && !props.disabled ? positionOf(holder.current) : undefined;
    const now = performance.now();
    const movedAt = hasMoved(last.current.position, position) ? now : last.current.movedAt;
    last.current = { position, movedAt };
    const settled = now - movedAt >= settleMs;
    setSteady(settled);
    return settled;
  };
  useLayoutEffect(() => {
    look();
    if (props.disabled) return;
    const timer = setInterval(look, lookEveryMs);
    return () => clearInterval(timer);
  }, [props.disabled]);
  return (
    <span class="steady" ref={holder}>
      <Button
        {...props}
        aria-disabled={!steady}
        onClick={(event) => (event.detail === 0 || look() ? onClick?.() : event.preventDefault())}
      />
    </span>
  );
}
