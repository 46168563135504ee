import { visible } from "@trajectory/core";
import type { VNode } from "preact";
import { problemOf } from "../api/problem.ts";
import { Store, useStore } from "../store.ts";
import { Icon } from "./icon.tsx";

const toastMs = 5000;
const latest = new Store<{ text: string; failed: boolean } | undefined>(undefined);

export function toast(text: string, failed = false): void {
  const shown = { text, failed };
  latest.set(shown);
  setTimeout(() => latest.value === shown && latest.set(undefined), toastMs * (failed ? 2 : 1));
}

/** Runs an action, and says in a toast how it went. */
export async function attempt(action: () => Promise<unknown>, done?: string): Promise<void> {
  try {
    await action();
    if (done) toast(done);
  } catch (error) {
    toast(problemOf(error).message, true);
  }
}

export function Toasts(): VNode {
  const shown = useStore(latest);
  return (
    <div class="toasts" role="status">
      {shown && (
        <p class="toast">
          <Icon name={shown.failed ? "alert" : "check"} />
          {visible(shown.text)}
        </p>
      )}
    </div>
  );
}
