"""Recorded events that wait together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Destination:
    """A session, and who it belongs to if these events create it."""

    session_id: str
    project: str | None = None
    owner: str | None = None


class Chunk(Protocol):
    def read(self) -> tuple[Destination, list[bytes]] | None:
        """Nothing, if another process has delivered it meanwhile."""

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
        """Memory holds nothing open."""

    def read(self) -> tuple[Destination, list[bytes]]:
        return self._destination, self._lines

    def remove(self) -> None:
        self._lines = []
