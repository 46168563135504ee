"""The newest `seq` that this client has seen of each session.

An append passes it on, so that a server instance whose remembered head is older reads the log first,
instead of paying for a write that collides. A wrong or missing hint costs only time.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

_SESSIONS_MAX = 10_000


class HeadHints:
    """Each step is one operation on a dict, so threads and forked children need no lock."""

    def __init__(self) -> None:
        self._seqs: dict[str, int] = {}

    def get(self, session_id: str) -> int | None:
        return self._seqs.get(session_id)

    def note(self, session_id: str, answer: dict[str, Any]) -> None:
        """Remembers the head in an answer about this session, if it has one."""
        if len(self._seqs) >= _SESSIONS_MAX:
            self._seqs.clear()
        with suppress(KeyError, TypeError):
            self._seqs[session_id] = answer["head"]["seq"]
