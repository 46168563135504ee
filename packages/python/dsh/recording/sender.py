"""The thread that empties a backlog. It sends one chunk at a time, so that events arrive in order."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ..appending import event_id_of
from ..backoff import BACKOFF_SECONDS_MAX, asked_seconds, backoff_seconds
from ..errors import ApiError, DSHError, RecorderError
from ..transport import Transport
from .backlog import Backlog
from .chunks import Chunk
from .delivery import deliver

# The time that the last try before a deadline is given to get its answer.
_LAST_TRY_SECONDS = 1.0


class Sender:
    def __init__(
        self, transport: Transport, backlog: Backlog, report: Callable[[RecorderError], None], linger: float
    ) -> None:
        self.backlog = backlog
        self.stopped = False
        self._transport = transport
        self._report = report
        self._linger = linger
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._due = 0.0
        self._flush_target = 0
        """The backlog's `delivered_chunks` at which the newest flush has all that it asked for."""
        self._quiet_until = 0.0
        """The time before which the server asked not to be called."""
        self._last_try = math.inf
        """When a recorder that is closing tries once more, whatever the backoff says."""
        self._failures = 0
        self._rejections = 0
        """How often the server has refused the key or the session."""
        self._reported: str | None = None

    def start(self) -> None:
        with self._changed:
            if self._thread is None:
                thread = threading.Thread(target=self._run, name="dsh-recorder", daemon=True)
                thread.start()
                self._thread = thread

    def push(self, line: bytes) -> None:
        with self._changed:
            if self.stopped:
                raise DSHError("recorder_closed", "The recorder is closed.")
            if not self.backlog.chunks:
                self._due = max(self._quiet_until, time.monotonic() + self._linger)
                self._changed.notify_all()
            errors = self.backlog.push(line)
        for error in errors:
            self._report(error)
        self.start()

    def flush(self, seconds: float | None, other_sessions: bool = False) -> bool:
        """Whether all that is in the backlog now was delivered in time."""
        backlog = self.backlog
        with self._changed:
            backlog.note_gap()
            target, rejections = backlog.delivered_chunks + len(backlog.chunks), self._rejections
            self._due, self._failures, self._flush_target = self._quiet_until, 0, target
            self._changed.notify_all()

            def over() -> bool:
                done = backlog.delivered_chunks >= target and not (
                    other_sessions and backlog.other_sessions_files
                )
                return done or self.stopped or self._rejections > rejections

            # An error handler runs on the sending thread, which cannot wait for itself.
            if threading.current_thread() is not self._thread:
                self._changed.wait_for(over, seconds and min(seconds, threading.TIMEOUT_MAX))
            return backlog.delivered_chunks >= target

    def plan_last_try(self, seconds: float) -> None:
        """Tries once more shortly before `seconds` are over, since a longer backoff would lose the events."""
        with self._changed:
            self._last_try = time.monotonic() + max(seconds - _LAST_TRY_SECONDS, seconds / 2)
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self.stopped = True
            self.backlog.close_tail()
            self._changed.notify_all()

    def _run(self) -> None:
        while work := self._next():
            chunk, own = work
            try:
                self._send(chunk)
            except Exception as error:
                self._failed(error, own)
            else:
                self._delivered(own)

    def _next(self) -> tuple[Chunk, bool] | None:
        backlog = self.backlog
        with self._changed:
            while not self.stopped:
                early = min(self._due, self._last_try) - time.monotonic()
                if not backlog.chunks and not backlog.other_sessions_files:
                    self._changed.wait()
                elif early > 0:
                    self._changed.wait(early)
                else:
                    if self._last_try <= time.monotonic():
                        self._due, self._last_try = 0.0, math.inf
                    return (
                        (backlog.first(), True)
                        if backlog.chunks
                        else (backlog.other_sessions_files[0], False)
                    )
        return None

    def _send(self, chunk: Chunk) -> None:
        if content := chunk.read():
            # Refusals are reported after the whole chunk is in, so that a retry does not report them twice.
            for line, error in deliver(self._transport, *content):
                self._refused(content[0].session_id, line, error)
        # If the file cannot be removed, the next recorder sends it again, which stores nothing twice.
        with suppress(OSError):
            chunk.remove()

    def _refused(self, session_id: str, line: bytes, error: ApiError) -> None:
        text = line.decode(errors="replace")
        event_id = event_id_of(line)
        name = "with no valid id" if event_id is None else f'"{event_id[:128]}"'
        message = f"Event {name} of session {session_id} was refused: {error}"
        # A full disk must not stall the events behind this one; the report still carries the line.
        with suppress(OSError):
            if self.backlog.spool:
                message += f" It is kept in {self.backlog.spool.keep_refused(line)}."
        self._report(RecorderError(error.code, message, text))

    def _delivered(self, own: bool) -> None:
        with self._changed:
            if own:
                self.backlog.shift()
                # Events recorded meanwhile linger too, or a busy agent would pay for every round trip.
                if self.backlog.is_filling and self.backlog.delivered_chunks >= self._flush_target:
                    self._due = time.monotonic() + self._linger
            else:
                self.backlog.other_sessions_files.popleft()
            self._failures, self._reported = 0, None
            self._changed.notify_all()

    def _failed(self, error: Exception, own: bool) -> None:
        code = error.code if isinstance(error, DSHError) else "recorder_failed"
        transient = isinstance(error, DSHError) and error.transient
        if code == "spool_unreadable":
            self._report(RecorderError(code, f"{error} It stays in the spool."))
            self._delivered(own)
        elif own or transient:
            streak = "outage" if transient else code
            if streak != self._reported:
                self._report(RecorderError(code, f"Events are waiting, and will be sent again: {error}"))
            self._reported = streak
            self._back_off(error, transient)
        else:
            first = self.backlog.other_sessions_files[0]
            self._report(RecorderError(code, f"{first.path} stays in the spool: {error}"))
            with self._changed:
                # A file must not overtake an earlier one of its session.
                self.backlog.other_sessions_files = deque(
                    file
                    for file in self.backlog.other_sessions_files
                    if file.session_tag != first.session_tag
                )
                self._changed.notify_all()

    def _back_off(self, error: Exception, transient: bool) -> None:
        with self._changed:
            now = time.monotonic()
            self._failures += 1
            self._quiet_until = now + asked_seconds(error)
            # A refused key or session is tried again too, as a token may be renewed, but nobody waits for it.
            self._due = now + (backoff_seconds(self._failures, error) if transient else BACKOFF_SECONDS_MAX)
            self._rejections += not transient
            self._changed.notify_all()
