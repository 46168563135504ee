"""Content past the event limit: a truncated copy of the event, then `custom` events that carry the whole."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..encoding import dumps, loads
from ..events import Event
from ..limits import EVENT_BYTES_MAX
from .redaction import redact

# A character of JSON text takes at most four bytes, escaped again or not, so a part fits in one event.
_PART_CHARS_MAX = 750_000
# The lengths to which strings are truncated, tried in turn until the event is small enough.
_TRUNCATION_STEPS_CHARS = (65_536, 4096, 256)
_TRUNCATED_DATA_BYTES_MAX = 1_000_000


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _size_bytes(value: object) -> int:
    return len(dumps(value).encode())


def split_overflow(line: bytes) -> list[bytes]:
    """The lines to send for one event: itself, if it fits. The same line always gives the same lines."""
    if len(line) <= EVENT_BYTES_MAX:
        return [line]
    event = loads(line)
    event_id = event.get("id")
    # The server refuses such an event, and says why.
    if not isinstance(event_id, str) or not isinstance(event.get("data"), dict):
        return [line]
    # Secrets are masked before splitting, because the server would not recognize one that spans two parts.
    data = event["data"] = redact(event["data"])
    if len(whole := dumps(event).encode()) <= EVENT_BYTES_MAX:
        return [whole]

    json = dumps(data)
    texts = [json[start : start + _PART_CHARS_MAX] for start in range(0, len(json), _PART_CHARS_MAX)]
    mark: dict[str, Any] = {"parts": len(texts), "sha256": _sha256(json)}
    # The server needs to know whether other masking rules could give the same content another hash.
    if "[REDACTED:" in json:
        mark["masked"] = True
    events = [{**event, "data": {**_truncate_to_fit(data), "overflow": mark}}]
    when = {"timestamp": event["timestamp"]} if "timestamp" in event else {}
    for part, text in enumerate(texts, 1):
        carried = {"name": "overflow", "eventId": event_id, "part": part, "parts": len(texts), "text": text}
        events.append({"id": _part_id(event_id, part), "type": "custom", **when, "data": carried})
    return [dumps(each).encode() for each in events]


def _part_id(event_id: str, part: int) -> str:
    plain = f"{event_id}:part{part}"
    return (
        plain
        if re.fullmatch("[A-Za-z0-9][A-Za-z0-9._:-]{0,127}", plain)
        else f"{_sha256(event_id)}:part{part}"
    )


def _truncate_to_fit(data: dict[str, Any]) -> dict[str, Any]:
    for chars_max in _TRUNCATION_STEPS_CHARS:
        data = _truncate_strings(data, chars_max)
        if _size_bytes(data) <= _TRUNCATED_DATA_BYTES_MAX:
            return data
    # The bulk is in many small values, so whole members are left out.
    room_bytes = _TRUNCATED_DATA_BYTES_MAX
    kept = {}
    for name, value in data.items():
        if (size_bytes := _size_bytes({name: value})) <= room_bytes:
            room_bytes -= size_bytes
            kept[name] = value
    return kept


def _truncate_strings(value: Any, chars_max: int) -> Any:
    if isinstance(value, dict):
        return {name: _truncate_strings(item, chars_max) for name, item in value.items()}
    if isinstance(value, list):
        return [_truncate_strings(item, chars_max) for item in value]
    return value[: chars_max - 1] + "…" if isinstance(value, str) and len(value) > chars_max else value


def join_overflow(events: Iterable[Event]) -> list[Event]:
    """Gives each truncated event its whole `data` back, and leaves out the events that carried it.

    An event whose parts are missing or do not match its hash stays truncated, and its parts stay too.
    """
    events = list(events)
    carriers: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        if event.type == "custom" and event.data.get("name") == "overflow":
            carriers[str(event.data.get("eventId"))].append(event)
    used: set[str] = set()
    joined = []
    for event in events:
        parts = carriers.get(event.id, [])
        data = _whole_data(event.data.get("overflow"), parts) if parts else None
        if data is not None:
            used.update(part.id for part in parts)
        joined.append(event if data is None else replace(event, data=data))
    return [event for event in joined if event.id not in used]


def _whole_data(mark: object, parts: list[Event]) -> dict[str, Any] | None:
    if not isinstance(mark, dict) or mark.get("parts") != len(parts):
        return None
    try:
        json = "".join(part.data["text"] for part in sorted(parts, key=lambda part: part.data["part"]))
        # A team's own patterns mask more on the server, after the hash was taken.
        if _sha256(json) != mark.get("sha256") and not any(part.redacted for part in parts):
            return None
        data = loads(json)
    except (KeyError, RecursionError, TypeError, ValueError):
        return None
    return data if isinstance(data, dict) else None
