"""A chunk is a group of recorded events that wait together, in memory or in one spool file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

# The most that one request carries, before gzip. A larger event travels alone.
BATCH_BYTES_MAX = 2 * 1024 * 1024


@dataclass(frozen=True)
class Destination:
    """A session, and who it belongs to if these events create it."""

    session_id: str
    project: str | None = None
    owner: str | None = None


class Chunk(Protocol):
    def read(self) -> tuple[Destination, list[bytes]] | None:
        """The events, or None if another process has delivered them meanwhile."""

    def remove(self) -> None:
        """Called once the server has answered for every line."""


class MemoryChunk:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._lines: list[bytes] = []
        self.size_bytes = 0

    def write(self, line: bytes) -> None:
        self._lines.append(line)
        self.size_bytes += len(line)

    def close(self) -> None:
        """Unlike a spool file, a chunk in memory has nothing to close."""

    def read(self) -> tuple[Destination, list[bytes]]:
        return self._destination, self._lines

    def remove(self) -> None:
        self._lines = []
