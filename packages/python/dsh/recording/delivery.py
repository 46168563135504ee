"""Sending recorded lines so that one which the server refuses does not hold up the rest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..errors import ApiError
from ..limits import BATCH_BYTES_MAX, BATCH_EVENTS_MAX
from ..transport import Call, Transport, segment
from .chunks import Destination
from .overflow import split_overflow

_EVENT_FAULTS = {"invalid_json", "invalid_event", "event_too_large", "event_id_conflict", "event_not_found"}


def deliver(
    transport: Transport, destination: Destination, lines: list[bytes]
) -> list[tuple[bytes, ApiError]]:
    """Returns the refused lines. It raises if all must be sent again, which their ids make harmless."""
    path = f"/v1/sessions/{segment(destination.session_id)}/events"
    query = {"project": destination.project, "owner": destination.owner}
    refused = []
    for batch in _batches(part for line in lines for part in split_overflow(line)):
        # A stack, so that the pieces of a refused batch still go in their order.
        waiting = [batch]
        while waiting:
            piece = waiting.pop()
            try:
                transport.json(
                    Call("POST", path, query, b"\n".join(piece), "application/x-ndjson", retries=0)
                )
            except ApiError as error:
                if not _blames_an_event(error):
                    raise
                if len(piece) == 1:
                    refused.append((piece[0], error))
                else:
                    waiting.extend(part for part in reversed(_isolate(piece, error)) if part)
    return refused


def _blames_an_event(error: ApiError) -> bool:
    """Whether leaving an event out can help, as it cannot with a wrong key or a purged session."""
    if error.transient or error.code == "session_full":
        return False
    return "index" in error.problem or error.status == 413 or error.code in _EVENT_FAULTS


def _isolate(batch: list[bytes], error: ApiError) -> list[list[bytes]]:
    """Pieces in which the blamed event stands alone; the middle one does, when the server names none."""
    blamed = error.problem.get("index")
    at = blamed if isinstance(blamed, int) and 0 <= blamed < len(batch) else len(batch) // 2
    return [batch[:at], batch[at : at + 1], batch[at + 1 :]]


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size_bytes = 0
    for line in lines:
        if batch and (len(batch) == BATCH_EVENTS_MAX or size_bytes + len(line) > BATCH_BYTES_MAX):
            yield batch
            batch, size_bytes = [], 0
        batch.append(line)
        size_bytes += len(line)
    if batch:
        yield batch
