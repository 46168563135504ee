import { visible } from "@trajectory/core";
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${visible(title)} · Trajectory`;
  }, [title]);
}

interface PageProps {
  title: string;
  lead?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, lead, actions, children }: PageProps): VNode {
  useTitle(title);
  return (
    <div class="page">
      <header>
        <div>
          <h1>{title}</h1>
          {lead && <p class="muted">{lead}</p>}
        </div>
        {actions}
      </header>
      {children}
    </div>
  );
}
