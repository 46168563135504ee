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

function matchCount(feed: Feed, selectedId: string | undefined): string {
  const { events, opened } = feed.value;
  if (!feed.filter.search || !opened) return "";
  const more = feed.has("earlier") || feed.has("later");
  const at = feed.has("earlier") ? -1 : events.findIndex(({ id }) => id === selectedId);
  const count = `${formatCount(events.length)}${more ? "+" : ""} ${events.length === 1 && !more ? "match" : "matches"}`;
  return at < 0 ? count : `${formatCount(at + 1)} of ${count}`;
}

interface ToolbarProps {
  filters: Filters;
  feed: Feed;
  selectedId: string | undefined;
  following: boolean;
  unfolded: boolean;
  onMatch(by: 1 | -1): void;
  onFollow(): void;
  onUnfold(): void;
}

export function Toolbar(props: ToolbarProps): VNode {
  const { filters, feed, selectedId, following, unfolded, onMatch, onFollow, onUnfold } = props;
  return (
    <div class="toolbar">
      <SearchBox label="Search this session" value={filters.search} onChange={(q) => changeQuery({ q })} />
      {filters.search && (
        <>
          <Button icon="up" label="Previous match" onClick={() => onMatch(-1)} />
          <Button icon="down" label="Next match" onClick={() => onMatch(1)} />
        </>
      )}
      <FilterMenu filters={filters} />
      <span class="muted matches" role="status">
        {matchCount(feed, selectedId)}
      </span>
      <Button
        icon="settings"
        aria-pressed={filters.bookkeeping}
        onClick={() => changeQuery({ bookkeeping: !filters.bookkeeping && 1 })}
      >
        <span class="label">Bookkeeping</span>
      </Button>
      <Button icon="unfold" aria-pressed={unfolded} onClick={onUnfold}>
        <span class="label">Expand all</span>
      </Button>
      <Button icon="live" aria-pressed={following} onClick={onFollow}>
        <span class="label">Follow live</span>
      </Button>
    </div>
  );
}
