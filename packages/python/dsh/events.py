"""Events as they are read, and as they are sent."""

from __future__ import annotations

import copy
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .encoding import dumps


@dataclass(frozen=True)
class Event:
    """One stored event. Times are Unix milliseconds."""

    seq: int
    id: str
    type: str
    timestamp: int
    data: dict[str, Any]
    session_id: str
    """Where it happened. In a fork, inherited events name an ancestor."""
    actor: str
    received_at: int
    parent_id: str | None
    verified: bool
    """The server made it: a decision through the approvals route, or a real fork."""
    inherited: bool
    restored_away: bool
    redacted: tuple[str, ...]
    """The kinds of secret that were masked."""
    _fields: dict[str, Any] = field(repr=False, compare=False)

    @property
    def erased(self) -> bool:
        """An admin erased its content, so `data` holds only its links to other events."""
        return "erased" in self._fields

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Event:
        return cls(
            seq=fields["seq"],
            id=fields["id"],
            type=fields["type"],
            timestamp=fields["timestamp"],
            data=fields["data"],
            session_id=fields["sessionId"],
            actor=fields["actor"],
            received_at=fields["receivedAt"],
            parent_id=fields.get("parentId"),
            verified=fields.get("verified", False),
            inherited=fields.get("inherited", False),
            restored_away=fields.get("restoredAway", False),
            redacted=tuple(fields.get("redacted", ())),
            _fields=fields,
        )

    def to_dict(self) -> dict[str, Any]:
        """The event as the API gives it. `trajectory import` reads a JSON list of these."""
        return copy.deepcopy({**self._fields, "data": self.data})


@dataclass(frozen=True)
class Verdict:
    """A verified decision. It is true only when the call was allowed."""

    allowed: bool
    decided_by: str
    reason: str | None
    event: Event

    def __bool__(self) -> bool:
        return self.allowed


def new_event_id() -> str:
    return f"evt_{secrets.token_hex(12)}"


def encode_event(event: Mapping[str, object]) -> str:
    """One line of JSON. An event without an id gets one here, so that a retry cannot double it."""
    fields = {"id": new_event_id(), **{name: value for name, value in event.items() if value is not None}}
    timestamp = fields.get("timestamp")
    if isinstance(timestamp, datetime):
        fields["timestamp"] = round(timestamp.timestamp() * 1_000_000) // 1000
    return dumps(fields)


def approval_data(
    tool: str, params: object, risk_level: str | None, tool_call_id: str | None
) -> dict[str, object]:
    """`live` keeps the request pending until a verified decision, whatever anyone claims meanwhile."""
    data = {"tool": tool, "params": params, "riskLevel": risk_level, "toolCallId": tool_call_id, "live": True}
    return {name: value for name, value in data.items() if value is not None}
