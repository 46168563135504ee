"""Reading a session's events as they arrive."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from .backoff import backoff_seconds, poll_seconds
from .errors import DSHError
from .events import Event
from .limits import PAGE_ITEMS_MAX, WAIT_SECONDS_MAX
from .transport import REQUEST_SECONDS_DEFAULT, Call, Transport, session_path

# How long after its deadline a wait still listens for an answer that is on its way.
_GRACE_SECONDS = 2.0


def follow_events(
    transport: Transport,
    session_id: str,
    query: Mapping[str, object],
    after: int,
    wait: float | None,
    long_poll: bool,
) -> Iterator[Event]:
    """Each event past `after` once and in order, through outages, for `wait` seconds or without end.

    The last poll is made at the deadline, so an event that arrives in time is never missed.
    """
    path = session_path(session_id, "/events")
    active_at = time.monotonic()
    deadline = math.inf if wait is None else active_at + wait
    cursor = None
    failures = 0
    while True:
        left = max(0.0, deadline - time.monotonic())
        held = int(min(left, WAIT_SECONDS_MAX)) if long_poll else 0
        position = {"after": after, "cursor": cursor, "wait": held or None, "limit": PAGE_ITEMS_MAX}
        timeout = min(left + _GRACE_SECONDS, REQUEST_SECONDS_DEFAULT)
        call = Call("GET", path, {**query, **position}, retries=0, timeout=timeout, accepts=_is_page)
        try:
            page = transport.json(call)
        except DSHError as error:
            if not error.transient:
                raise
            failures += 1
            pause = backoff_seconds(failures, error)
        else:
            failures = 0
            transport.head_hints.note(session_id, page)
            if page["events"]:
                yield from map(Event.from_dict, page["events"])
                active_at = time.monotonic()
            cursor = page["nextCursor"]
            if cursor is not None:
                continue
            after = max(after, page["head"]["seq"])
            pause = 0 if held else poll_seconds(time.monotonic() - active_at)
        if left == 0:
            return
        time.sleep(max(0.0, min(pause, deadline - time.monotonic())))


def _is_page(answer: dict[str, Any]) -> bool:
    return isinstance(answer.get("events"), list) and "head" in answer
