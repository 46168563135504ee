import { formatCount } from "@trajectory/core";
import { eventTypes } from "@trajectory/core/events";
import type { VNode } from "preact";
import { changeQuery } from "../address.ts";
import { Button, Checkbox, SearchBox } from "../ui/controls.tsx";
import { Menu } from "../ui/menu.tsx";
import type { Feed } from "./feed.ts";
import { type Filters, hiddenOf } from "./filters.ts";

function FilterMenu({ filters }: { filters: Filters }): VNode {
  const hidden = hiddenOf(filters);
  const hide = (names: readonly string[]): void => changeQuery({ hide: names.join() });
  const checkbox = (name: string, label: VNode | string): VNode => (
    <Checkbox
      key={name}
      checked={!hidden.includes(name)}
      onChange={(shown) => hide(shown ? hidden.filter((other) => other !== name) : [...hidden, name])}
    >
      {label}
    </Checkbox>
  );
  return (
    <Menu icon="filter" label={hidden.length > 0 ? `Filter (${hidden.length} hidden)` : "Filter"}>
      <fieldset>
        <legend>Event types</legend>
        {eventTypes.map((type) => checkbox(type, <code>{type}</code>))}
      </fieldset>
      <fieldset>
        <legend>History</legend>
        {checkbox("restored-away", "Restored-away events")}
        {checkbox("inherited", "Inherited events")}
      </fieldset>
      <div class="buttons">
        <Button onClick={() => hide([])}>All</Button>
        <Button onClick={() => hide(eventTypes)}>None</Button>
      </div>
    </Menu>
  );
}

function matchCount(feed: Feed): string {
  const { events, opened } = feed.value;
  if (!feed.filter.search || !opened) return "";
  const more = feed.has("earlier") || feed.has("later");
  return `${formatCount(events.length)}${more ? "+" : ""} ${events.length === 1 && !more ? "match" : "matches"}`;
}

interface ToolbarProps {
  filters: Filters;
  feed: Feed;
  following: boolean;
  unfolded: boolean;
  onFollow(): void;
  onUnfold(): void;
}

export function Toolbar({ filters, feed, following, unfolded, onFollow, onUnfold }: ToolbarProps): VNode {
  return (
    <div class="toolbar">
      <SearchBox label="Search this session" value={filters.search} onChange={(q) => changeQuery({ q })} />
      <FilterMenu filters={filters} />
      <span class="muted matches" role="status">
        {matchCount(feed)}
      </span>
      <Button icon="unfold" aria-pressed={unfolded} onClick={onUnfold}>
        <span class="label">Expand all</span>
      </Button>
      <Button icon="live" aria-pressed={following} onClick={onFollow}>
        <span class="label">Follow live</span>
      </Button>
    </div>
  );
}
