"""Client and recorder for Trajectory, the flight recorder for AI agents."""

from .client import DSHClient
from .encoding import ExactNumber, dumps, loads
from .errors import (
    ApiError,
    ConnectionFailed,
    DSHError,
    RecorderError,
    SearchIncomplete,
    Unacknowledged,
    WaitTimeout,
)
from .events import Event, Verdict
from .guarding import GuardVerdict
from .recording.overflow import join_overflow
from .recording.recorder import Recorder
from .session import Session

__all__ = [
    "ApiError",
    "ConnectionFailed",
    "DSHClient",
    "DSHError",
    "Event",
    "ExactNumber",
    "GuardVerdict",
    "Recorder",
    "RecorderError",
    "SearchIncomplete",
    "Session",
    "Unacknowledged",
    "Verdict",
    "WaitTimeout",
    "dumps",
    "join_overflow",
    "loads",
]
