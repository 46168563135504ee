"""Sending recorded lines so that one which the server refuses does not hold up the rest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..appending import post_events
from ..errors import ApiError
from ..limits import REQUEST_EVENTS_MAX
from ..transport import Transport
from .chunks import BATCH_BYTES_MAX, Destination
from .overflow import split_overflow

_EVENT_FAULTS = {"invalid_json", "invalid_event", "event_too_large", "event_id_conflict", "event_not_found"}


def deliver(
    transport: Transport, destination: Destination, lines: list[bytes]
) -> list[tuple[bytes, ApiError]]:
    """Returns the refused lines. It raises if all must be sent again, which their ids make harmless."""
    session_id, project, owner = destination.session_id, destination.project, destination.owner
    refused = []
    for batch in _batches(part for line in lines for part in split_overflow(line)):
        # A refused batch is split and pushed back on this stack, so that its events still go in order.
        waiting = [batch]
        while waiting:
            sending = waiting.pop()
            try:
                post_events(transport, session_id, sending, project=project, owner=owner, retries=0)
            except ApiError as error:
                if not _blames_an_event(error):
                    raise
                if len(sending) == 1:
                    refused.append((sending[0], error))
                else:
                    waiting.extend(part for part in reversed(_isolate(sending, error)) if part)
    return refused


def _blames_an_event(error: ApiError) -> bool:
    """Whether leaving an event out can help, as it cannot with a wrong key or a purged session."""
    if error.transient or error.code == "session_full":
        return False
    return "index" in error.problem or error.status == 413 or error.code in _EVENT_FAULTS


def _isolate(batch: list[bytes], error: ApiError) -> list[list[bytes]]:
    """Splits a batch around the event that the server blamed, or around the middle one if it named none."""
    blamed = error.problem.get("index")
    at = blamed if isinstance(blamed, int) and 0 <= blamed < len(batch) else len(batch) // 2
    return [batch[:at], batch[at : at + 1], batch[at + 1 :]]


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size_bytes = 0
    for line in lines:
        if batch and (len(batch) == REQUEST_EVENTS_MAX or size_bytes + len(line) > BATCH_BYTES_MAX):
            yield batch
            batch, size_bytes = [], 0
        batch.append(line)
        size_bytes += len(line)
    if batch:
        yield batch
