import { useLayoutEffect, useRef } from "preact/hooks";

/** Keys as `KeyboardEvent.key` spells them; `mod+k` is with Control or Command. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const chord = event.ctrlKey || event.metaKey;
      const action = latest.current[chord ? `mod+${event.key}` : event.key];
      if (!action || event.altKey || event.defaultPrevented) return;
      if (document.querySelector("dialog[open], details.menu[open]")) return;
      const typing = (event.target as Element).matches("input:not([type=checkbox]), select, textarea");
      if (typing && !chord) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
