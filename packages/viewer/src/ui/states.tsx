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

export function Failure({ problem, retry }: { problem: Problem; retry?: () => void }): VNode {
  return (
    <div class="notice bad" role="alert">
      <Icon name="alert" />
      <p>{visible(problem.message)}</p>
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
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
