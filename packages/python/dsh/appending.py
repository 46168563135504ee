"""The request that stores events, and the test of whether its answer says that they are stored."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from .transport import Call, Transport, session_path

_LEADING_ID = re.compile(rb'\{"id":"([^"\\]*)"')


def event_id_of(line: bytes) -> str | None:
    """The id of an event that is a line of JSON. This package writes the id first, which saves parsing."""
    if leading := _LEADING_ID.match(line):
        return leading[1].decode(errors="replace")
    try:
        event_id = json.loads(line).get("id")
    except (AttributeError, RecursionError, ValueError):
        return None
    return event_id if isinstance(event_id, str) else None


def acknowledges(ids: Sequence[str | None]) -> Callable[[dict[str, Any]], bool]:
    """Tests for a receipt for each of these events. `None` stands for one whose id the server chooses."""

    def test(answer: dict[str, Any]) -> bool:
        try:
            stored = [receipt["id"] for receipt in answer["events"] if isinstance(receipt["seq"], int)]
            return len(stored) >= len(ids) and {*ids} <= {*stored, None}
        except (KeyError, TypeError):
            return False

    return test


def post_events(
    transport: Transport,
    session_id: str,
    lines: Sequence[bytes],
    *,
    project: str | None,
    owner: str | None,
    body: bytes | None = None,
    retries: int | None = None,
) -> dict[str, Any]:
    """Appends `lines` as NDJSON, or as `body`, a JSON document that holds them."""
    call = Call(
        "POST",
        session_path(session_id, "/events"),
        {"project": project, "owner": owner, "seenSeq": transport.head_hints.get(session_id)},
        body or b"\n".join(lines),
        "application/json" if body else "application/x-ndjson",
        idempotent=True,
        retries=retries,
        accepts=acknowledges([event_id_of(line) for line in lines]),
    )
    answer: dict[str, Any] = transport.json(call)
    transport.head_hints.note(session_id, answer)
    return answer
