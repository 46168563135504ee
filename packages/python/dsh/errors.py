"""What goes wrong. Each error has a stable `code` and a message that says what to do."""

from __future__ import annotations

from typing import Any


class DSHError(Exception):
    """The base of every error of this package."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def transient(self) -> bool:
        """Whether the same call may succeed later."""
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        # Process pools pickle errors, by default through a constructor that takes only the message.
        return _rebuild, (type(self), self.args), self.__dict__


def _rebuild(kind: type[DSHError], args: tuple[Any, ...]) -> DSHError:
    error = kind.__new__(kind)
    error.args = args
    return error


class ApiError(DSHError):
    """The server's refusal. `problem` is its whole problem document."""

    def __init__(self, status: int, problem: dict[str, Any], retry_after: float | None = None) -> None:
        super().__init__(str(problem.get("code", f"http_{status}")), str(problem.get("detail")))
        self.status = status
        self.problem = problem
        self.retry_after = retry_after

    @property
    def transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500


class ConnectionFailed(DSHError):
    """With `unreachable` nothing was sent; with `connection_lost` the request may have taken effect."""

    @property
    def transient(self) -> bool:
        return True


class Unacknowledged(DSHError):
    """A success status came with a body that is not the server's, as from a proxy. The outcome is unknown."""

    @property
    def transient(self) -> bool:
        return True


class WaitTimeout(DSHError, TimeoutError):
    """No answer or decision came in time. `event_id` names the message or request that waits for one."""

    def __init__(self, message: str, event_id: str) -> None:
        super().__init__("timeout", message)
        self.event_id = event_id


class SearchIncomplete(DSHError):
    """A search has given its last hit, but could not read the sessions in `unreadable`."""

    def __init__(self, unreadable: list[dict[str, str]]) -> None:
        named = ", ".join(session["sessionId"] for session in unreadable[:10])
        more = ", …" if len(unreadable) > 10 else ""
        super().__init__("search_incomplete", f"The search is incomplete: could not read {named}{more}.")
        self.unreadable = unreadable


class RecorderError(DSHError):
    """What a recorder tells `on_error`. For a refused event, `line` is that event as JSON."""

    def __init__(self, code: str, message: str, line: str | None = None) -> None:
        super().__init__(code, message)
        self.line = line
