import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon, type IconName } from "./icon.tsx";

interface MenuProps {
  icon: IconName;
  label: ComponentChildren;
  children: ComponentChildren;
}

/** A button with a panel under it, which Escape, a click elsewhere or one of its `.item`s closes. */
export function Menu({ icon, label, children }: MenuProps): VNode {
  const element = useRef<HTMLDetailsElement>(null);
  useLayoutEffect(() => {
    const close = (event: MouseEvent | KeyboardEvent): void => {
      const menu = element.current;
      if (!menu?.open) return;
      const inside = event.composedPath().includes(menu);
      const done =
        "key" in event ? event.key === "Escape" : !inside || (event.target as Element).closest(".item");
      if (!done) return;
      menu.open = false;
      if (inside) menu.querySelector("summary")?.focus();
      if ("key" in event) event.preventDefault();
    };
    document.addEventListener("click", close);
    document.addEventListener("keydown", close);
    return () => {
      document.removeEventListener("click", close);
      document.removeEventListener("keydown", close);
    };
  }, []);
  return (
    <details class="menu" ref={element}>
      <summary class="button">
        <Icon name={icon} />
        <span class="label">{label}</span>
        <Icon name="down" />
      </summary>
      <div class="panel">{children}</div>
    </details>
  );
}
