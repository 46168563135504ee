import { visible } from "@trajectory/core";
import type { ComponentChildren, VNode } from "preact";
import type { Answer, List } from "../api/answer.ts";
import type { Problem } from "../api/problem.ts";
import { Button } from "./controls.tsx";
import { Icon, type IconName } from "./icon.tsx";

export function Loading({ label = "Loading" }: { label?: string }): VNode {
  return (
    <p class="loading" role="status">
      {label}…
    </p>
  );
}

interface NoticeProps {
  tone: "bad" | "warn";
  icon?: IconName;
  role?: "alert";
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Notice({ tone, icon = "alert", role, action, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={role}>
      <Icon name={icon} />
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Failure({ problem, retry }: { problem: Problem; retry?: () => void }): VNode {
  return (
    <Notice tone="bad" role="alert" action={retry && <Button onClick={retry}>Try again</Button>}>
      {visible(problem.message)}
    </Notice>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

interface LoadedProps<T> {
  answer: Answer<T>;
  children(value: T): ComponentChildren;
}

export function Loaded<T>({ answer: { value, problem, reload }, children }: LoadedProps<T>): VNode {
  return (
    <>
      {problem && <Failure problem={problem} retry={reload} />}
      {value === undefined ? !problem && <Loading /> : children(value)}
    </>
  );
}

interface LoadedListProps<T> {
  list: List<T>;
  empty: VNode;
  children(items: T[]): ComponentChildren;
}

export function LoadedList<T>({ list, empty, children }: LoadedListProps<T>): VNode {
  return (
    <>
      <Loaded answer={list}>{(items) => (items.length > 0 ? children(items) : empty)}</Loaded>
      {list.more && <Button onClick={list.more}>Show more</Button>}
    </>
  );
}
