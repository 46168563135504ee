import { limits } from "@trajectory/core";
import { eventTypes } from "@trajectory/core/events";
import { callOutcomes } from "@trajectory/core/session";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { navigate, withQuery } from "../address.ts";
import { Button } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Page } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { Empty } from "../ui/states.tsx";
import { Results } from "./results.tsx";

/** The route's parameters, with their labels. */
const textFilters = {
  path: "Path or glob",
  command: "Command",
  tool: "Tool",
  regex: "Regular expression",
  project: "Project",
  owner: "Owner",
  period: "Period, as 30d",
};
const choices = {
  outcome: { label: "Outcome", options: callOutcomes },
  type: { label: "Type", options: eventTypes },
};
const parameters = ["q", ...Object.keys(textFilters), ...Object.keys(choices)];

type Wanted = Record<string, string>;

/** A search reads the team's whole history, so it starts when the form is sent, and not while someone types. */
function SearchForm({ wanted, onSearch }: { wanted: Wanted; onSearch(wanted: Wanted): void }): VNode {
  const [typed, setTyped] = useState(wanted);
  const text = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => text.current?.select() });
  const bind = (name: string, label: string) => ({
    "aria-label": label,
    value: typed[name],
    onInput: ({ currentTarget: { value } }: { currentTarget: { value: string } }) =>
      setTyped((old) => ({ ...old, [name]: value })),
  });
  const box = (name: string, label: string) =>
    ({ ...bind(name, label), type: "search", placeholder: label, maxLength: limits.queryCharsMax }) as const;
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(typed);
      }}
    >
      <div class="filters">
        <div class="search">
          <Icon name="search" />
          <input ref={text} {...box("q", "Text in any event")} />
          <kbd>/</kbd>
        </div>
        <Button type="submit" look="primary">
          Search
        </Button>
      </div>
      <div class="filters">
        {Object.entries(textFilters).map(([name, label]) => (
          <input key={name} {...box(name, label)} />
        ))}
        {Object.entries(choices).map(([name, { label, options }]) => (
          <select key={name} {...bind(name, label)}>
            <option value="">Any {name}</option>
            {options.map((option) => (
              <option key={option} value={option}>
                {option}
              </option>
            ))}
          </select>
        ))}
      </div>
    </form>
  );
}

export function SearchPage({ query }: { query: URLSearchParams }): VNode {
  const wanted = Object.fromEntries(parameters.map((name) => [name, query.get(name) ?? ""]));
  const link = withQuery("#/search", wanted);
  const [repeats, setRepeats] = useState(0);
  const search = (typed: Wanted): void => {
    const next = withQuery("#/search", typed);
    if (next === link) setRepeats(repeats + 1);
    else navigate(next);
  };
  return (
    <Page title="Search" lead="Every event that you may read, in active and archived sessions.">
      <SearchForm key={link} wanted={wanted} onSearch={search} />
      {Object.values(wanted).some(Boolean) ? (
        <Results key={`${repeats} ${link}`} wanted={wanted} />
      ) : (
        <Empty icon="search" title="Which agent touched this file, or ran this command?">
          <p>Give a text, a path or a command. An event must meet every filter.</p>
        </Empty>
      )}
    </Page>
  );
}
