"""What an agent calls to record itself."""

from __future__ import annotations

import atexit
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime

from ..errors import DSHError, RecorderError
from ..events import Verdict, approval_data, encode_event, new_event_id
from ..session import Session
from ..transport import Transport
from .backlog import Backlog, now_ms
from .chunks import MemoryChunk
from .sender import Sender

_FLUSH_SECONDS_DEFAULT = 30.0

_open: set[Recorder] = set()


class Recorder:
    """Records one session. `record` never waits for the network and never raises; threads may share it.

    Get one from `DSHClient.recorder`, and close it or use it in a `with` block.
    A relative `spool_dir` starts at the working folder of that moment, also in a forked child.
    """

    def __init__(
        self,
        transport: Transport,
        session_id: str,
        new_backlog: Callable[[], Backlog],
        on_error: Callable[[RecorderError], object] | None,
        linger: float,
        exit_wait: float,
    ) -> None:
        self.session = Session(transport, session_id)
        self._on_error = on_error or _warn
        self._exit_wait = exit_wait
        self._new_sender: Callable[[], Sender] = lambda: Sender(
            transport, new_backlog(), self._report, linger
        )
        self._sender = self._new_sender()
        with self._guard("Cannot read the spool"):
            self._sender.backlog.adopt_leftovers()
        # The thread starts before any event, because an interpreter that is shutting down cannot start one.
        with self._guard("Cannot start sending"):
            self._sender.start()
        _open.add(self)

    def record(
        self,
        type: str,
        data: Mapping[str, object] | None = None,
        *,
        id: str | None = None,
        timestamp: float | str | datetime | None = None,
        parent_id: str | None = None,
    ) -> str:
        """Queues an event and returns its id, for `toolCallId`. With a spool it is on disk by then."""
        event_id = new_event_id() if id is None else id
        with self._guard("An event was not recorded"):
            when = now_ms() if timestamp is None else timestamp
            event = {"id": event_id, "type": type, "timestamp": when, "parentId": parent_id, "data": data}
            self._sender.push(encode_event(event).encode())
        return event_id

    def flush(self, wait: float | None = _FLUSH_SECONDS_DEFAULT) -> bool:
        """Whether the server answered for everything recorded so far within `wait` seconds."""
        return self._sender.flush(wait)

    def close(self, wait: float | None = _FLUSH_SECONDS_DEFAULT) -> bool:
        """Flushes, finishes with what other processes left in the spool, and stops."""
        if wait is not None:
            self._sender.plan_last_try(wait)
        return self._close(wait)

    def _close(self, wait: float | None) -> bool:
        was_open = not self._sender.stopped
        self._sender.flush(wait, other_sessions=True)
        self._sender.stop()
        _open.discard(self)
        backlog = self._sender.backlog
        if backlog.chunks and was_open:
            if not backlog.spool:
                fate = "A spool_dir would keep them."
            elif any(isinstance(chunk, MemoryChunk) for chunk in backlog.chunks):
                fate = "Those that could not be written to the spool are lost."
            else:
                fate = "The next recorder with this spool_dir sends them."
            message = f"Some events of session {self.session.id} were not delivered. {fate}"
            self._report(RecorderError("undelivered", message))
        return not backlog.chunks

    def request_approval(
        self,
        tool: str,
        params: object = None,
        *,
        risk_level: str | None = None,
        tool_call_id: str | None = None,
        wait: float | None = None,
    ) -> Verdict:
        """Asks, in its place among the recorded events, and waits for a verified decision. It can raise."""
        started = time.monotonic()
        request_id = self.record(
            "tool.approval.requested", approval_data(tool, params, risk_level, tool_call_id)
        )
        if not self.flush(wait):
            raise DSHError("undelivered", f"The request {request_id} has not reached the server.")
        left = None if wait is None else max(0.0, started + wait - time.monotonic())
        return self.session.wait_for_decision(request_id, left)

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _guard(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            code = error.code if isinstance(error, DSHError) else "recorder_failed"
            self._report(RecorderError(code, f"{consequence}: {error}"))

    def _report(self, error: RecorderError) -> None:
        # A handler that raises must not reach the agent either.
        with suppress(Exception):
            self._on_error(error)


def _warn(error: RecorderError) -> None:
    # A refusal may quote the event, and a log may be a terminal.
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(error))
    logging.getLogger("dsh").warning("trajectory: %s", shown)


@atexit.register
def _close_all() -> None:
    # All recorders start sending before any is waited for, so that their waits overlap instead of adding up.
    started = time.monotonic()
    recorders = list(_open)
    for recorder in recorders:
        recorder._sender.plan_last_try(recorder._exit_wait)
        recorder._sender.flush(0)
    for recorder in recorders:
        recorder._close(max(0.0, started + recorder._exit_wait - time.monotonic()))


def _after_fork() -> None:
    """Gives a forked child new senders. No thread survives a fork, and the parent sends its own events."""
    for recorder in _open:
        recorder._sender.backlog.close_tail()
        recorder._sender = recorder._new_sender()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
