import type { ComponentChildren, VNode } from "preact";
import { Icon, type IconName } from "./icon.tsx";

/** A line that the page adds to what an agent recorded. */
export function Remark({ icon, children }: { icon: IconName; children: ComponentChildren }): VNode {
  return (
    <p class="remark">
      <Icon name={icon} />
      <span>{children}</span>
    </p>
  );
}
