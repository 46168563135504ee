"""A session's events that the server does not have yet."""

from __future__ import annotations

import time
from collections import deque
from contextlib import suppress

from ..encoding import dumps
from ..errors import RecorderError
from ..events import new_event_id
from ..limits import REQUEST_EVENTS_MAX
from .chunks import BATCH_BYTES_MAX, Chunk, Destination, MemoryChunk
from .spool import OpenSpoolFile, Spool, SpoolFile


class Backlog:
    """Chunks, oldest first, on disk if possible and else in memory. Callers must hold the sender's lock."""

    def __init__(self, destination: Destination, spool: Spool | None, memory_bytes_max: int) -> None:
        self.spool = spool
        self.chunks: deque[Chunk] = deque()
        self.other_sessions_files: deque[SpoolFile] = deque()
        """The spool files that recorders of other sessions left behind."""
        self.delivered_chunks = 0
        """How many chunks the server has answered for."""
        self._destination = destination
        self._memory_bytes_left = memory_bytes_max
        self._tail: MemoryChunk | OpenSpoolFile | None = None
        self._tail_events = 0
        self._tail_bytes = 0
        self._spool_failing = False
        self._dropped = 0

    def adopt_leftovers(self) -> None:
        """Queues this session's leftover files before any new event, and other sessions' files separately."""
        if self.spool:
            for file in self.spool.leftovers():
                own = file.session_tag == self.spool.session_tag
                (self.chunks if own else self.other_sessions_files).append(file)

    def push(self, line: bytes) -> list[RecorderError]:
        """Adds an event, and returns any errors that it is the first to meet."""
        errors: list[RecorderError] = []
        if not self._dropped and self._store(line, errors):
            return errors
        # Dropping goes on until there is room again, so that the log has one gap and not many.
        self._dropped += 1
        if self._dropped == 1:
            message = "The recorder's memory is full, so new events are dropped. Give it a spool_dir."
            errors.append(RecorderError("events_dropped", message))
        if not self.chunks:
            self.note_gap()
        return errors

    def note_gap(self) -> None:
        """Says in the log itself that events are missing here."""
        count, self._dropped = self._dropped, 0
        if count:
            message = f"The recorder's memory was full. Events dropped here: {count:,}."
            data = {"code": "events_dropped", "message": message, "count": count}
            note = {"id": new_event_id(), "type": "error.occurred", "timestamp": now_ms(), "data": data}
            self._store(dumps(note).encode(), [], force=True)

    def first(self) -> Chunk:
        """The oldest chunk, which nothing is added to from now on."""
        if self.chunks[0] is self._tail:
            self.close_tail()
        return self.chunks[0]

    @property
    def is_filling(self) -> bool:
        """Whether all that waits is one chunk that still has room."""
        return self._tail is not None and len(self.chunks) == 1

    def shift(self) -> None:
        chunk = self.chunks.popleft()
        self.delivered_chunks += 1
        if isinstance(chunk, MemoryChunk):
            self._memory_bytes_left += chunk.size_bytes
        self.note_gap()

    def close_tail(self) -> None:
        tail, self._tail = self._tail, None
        if tail:
            with suppress(OSError):
                tail.close()

    def _store(self, line: bytes, errors: list[RecorderError], force: bool = False) -> bool:
        if self._tail_events >= REQUEST_EVENTS_MAX or self._tail_bytes + len(line) > BATCH_BYTES_MAX:
            self.close_tail()
        if self.spool and not isinstance(self._tail, MemoryChunk):
            try:
                self._write(self._tail or self._start(self.spool.open()), line)
                self._spool_failing = False
                return True
            except OSError as error:
                if not self._spool_failing:
                    message = f"Cannot write the spool, so events wait in memory: {error}"
                    errors.append(RecorderError("spool_failed", message))
                self._spool_failing = True
        if len(line) > self._memory_bytes_left and not force:
            return False
        self._memory_bytes_left -= len(line)
        self._write(self._tail or self._start(MemoryChunk(self._destination)), line)
        return True

    def _start(self, chunk: MemoryChunk | OpenSpoolFile) -> MemoryChunk | OpenSpoolFile:
        self.chunks.append(chunk)
        self._tail, self._tail_events, self._tail_bytes = chunk, 0, 0
        return chunk

    def _write(self, tail: MemoryChunk | OpenSpoolFile, line: bytes) -> None:
        try:
            tail.write(line)
        except BaseException:
            # After a full disk or Ctrl-C the file may end in half a line, so nothing more goes into it.
            self.close_tail()
            raise
        self._tail_events += 1
        self._tail_bytes += len(line)


def now_ms() -> int:
    return time.time_ns() // 1_000_000
