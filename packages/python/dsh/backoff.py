"""How long to wait before trying again after a failure, and before polling again."""

from __future__ import annotations

import random
import time
from email.utils import parsedate_to_datetime

from .errors import ApiError

BACKOFF_SECONDS_MAX = 10.0
_BACKOFF_FIRST_SECONDS = 0.1
_RETRY_AFTER_SECONDS_MAX = 60.0

# Drawing from the shared generator in `random` would change the sequence that a seeded program relies on.
_random = random.SystemRandom()


def retry_after(header: str | None) -> float | None:
    """`Retry-After` is a number of seconds or an HTTP date (RFC 9110, section 10.2.3)."""
    if not header:
        return None
    try:
        seconds = (
            float(header) if header[0].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (TypeError, ValueError):
        return None
    return min(max(0.0, seconds), _RETRY_AFTER_SECONDS_MAX)


def asked_seconds(error: BaseException) -> float:
    return (error.retry_after or 0.0) if isinstance(error, ApiError) else 0.0


def backoff_seconds(failures: int, error: BaseException) -> float:
    """The wait after `failures` in a row. Its jitter keeps many clients from returning at once."""
    ceiling = min(_BACKOFF_FIRST_SECONDS * 2.0 ** min(failures - 1, 32), BACKOFF_SECONDS_MAX)
    return asked_seconds(error) + _random.uniform(ceiling / 2, ceiling)


def poll_seconds(quiet_seconds: float) -> float:
    """The wait before the next poll, when nothing has happened for `quiet_seconds`.

    With time for the request itself, news is noticed within 2 seconds in the first minute and within 10
    after it. The TypeScript SDK and the viewer keep the same schedule.
    """
    return min(max(quiet_seconds / 4, 0.25), 1.5 if quiet_seconds < 60 else 9.0)
