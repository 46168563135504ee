"""Reading a session's events as they arrive."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping

from . import limits
from .backoff import backoff_seconds
from .errors import DSHError
from .events import Event
from .transport import Call, Transport


def follow_events(
    transport: Transport, path: str, query: Mapping[str, object], after: int, wait: float | None
) -> Iterator[Event]:
    """Each event past `after` once and in order, through outages, for `wait` seconds or without end."""
    deadline = math.inf if wait is None else time.monotonic() + wait
    cursor = None
    failures = 0
    while True:
        left = max(0.0, deadline - time.monotonic())
        seconds = int(min(left, limits.WAIT_SECONDS_MAX))
        position = {"after": after, "cursor": cursor, "wait": seconds or None, "limit": limits.PAGE_ITEMS_MAX}
        timeout = min(left + limits.WAIT_GRACE_SECONDS, limits.REQUEST_SECONDS_DEFAULT)
        try:
            page = transport.json(Call("GET", path, {**query, **position}, retries=0, timeout=timeout))
        except DSHError as error:
            if not error.transient:
                raise
            failures += 1
            pause = backoff_seconds(failures, error)
        else:
            failures = 0
            yield from map(Event.from_dict, page["events"])
            cursor = page["nextCursor"]
            if cursor is not None:
                continue
            after = max(after, page["head"]["seq"])
            pause = 0 if seconds else limits.POLL_SECONDS
        if left == 0:
            return
        time.sleep(max(0.0, min(pause, deadline - time.monotonic())))
