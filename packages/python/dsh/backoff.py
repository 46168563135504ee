"""How long to wait before trying again."""

from __future__ import annotations

import random
import time
from email.utils import parsedate_to_datetime

from .errors import ApiError
from .limits import BACKOFF_FIRST_SECONDS, BACKOFF_SECONDS_MAX, RETRY_AFTER_SECONDS_MAX

# Not the module's shared generator, whose sequence a seeded program relies on.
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
    return min(max(0.0, seconds), RETRY_AFTER_SECONDS_MAX)


def asked_seconds(error: BaseException) -> float:
    return (error.retry_after or 0.0) if isinstance(error, ApiError) else 0.0


def backoff_seconds(failures: int, error: BaseException) -> float:
    """The wait after `failures` in a row. Its jitter keeps many clients from returning at once."""
    ceiling = min(BACKOFF_FIRST_SECONDS * 2.0 ** min(failures - 1, 32), BACKOFF_SECONDS_MAX)
    return asked_seconds(error) + _random.uniform(ceiling / 2, ceiling)
