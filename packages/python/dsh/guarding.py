"""Holds a call against the team's rules before it runs, and waits for a person if a rule says to ask one."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .backoff import backoff_seconds, poll_seconds
from .errors import DSHError
from .transport import Call, Transport

# The importers know a refused call by these words.
_DENIED = "Trajectory denied this call"
# The service counts as down when it has not answered a proposal for this long, retries included.
_FIRST_ANSWER_SECONDS = 10.0
_FIRST_ANSWER_TRIES = 5
# How long past an ask's deadline the client still tries to learn its outcome.
_GRACE_SECONDS = 5.0

_Ask = Callable[[float], dict[str, Any]]


@dataclass(frozen=True)
class GuardVerdict:
    """What the rules, or the person whom they asked, said of a call. It is true only if the call may run."""

    allowed: bool
    message: str
    """Why the call was denied, in words for the model. Empty if it was allowed."""
    rule: str | None = None
    decided_by: str | None = None
    """Who answered an ask: an actor, or `rule:NAME` when the time ran out."""
    timed_out: bool = False
    error: DSHError | None = None
    """Set when the call was denied because no verdict could be had."""

    def __bool__(self) -> bool:
        return self.allowed


def guard_call(
    transport: Transport, path: str, call_id: str, body: bytes, project: str | None, wait: float | None
) -> GuardVerdict:
    """The server records a proposal once however often it comes, so sending it again is also the poll."""

    def accepts(answer: dict[str, Any]) -> bool:
        return answer.get("callId") == call_id and isinstance(answer.get("verdict"), str)

    def ask(until: float) -> dict[str, Any]:
        seconds = min(max(until - time.monotonic(), 0.1), _FIRST_ANSWER_SECONDS)
        query = {"project": project}
        call = Call("POST", path, query, body, idempotent=True, retries=0, timeout=seconds, accepts=accepts)
        answer: dict[str, Any] = transport.json(call)
        return answer

    rule = None
    try:
        answer = _answered(ask, time.monotonic() + _FIRST_ANSWER_SECONDS, _FIRST_ANSWER_TRIES)
        rule = answer.get("rule")
        if answer["verdict"] == "pending":
            left = (answer.get("remainingMs") or 0) / 1000
            answer = _decided(ask, left if wait is None else min(left, wait))
        return _verdict(answer)
    except DSHError as error:
        return GuardVerdict(False, f"{_DENIED}, because it could not be checked: {error}", rule, error=error)


def _answered(ask: _Ask, until: float, tries: int | None = None) -> dict[str, Any]:
    failures = 0
    while True:
        try:
            return ask(until)
        except DSHError as error:
            failures += 1
            left = until - time.monotonic()
            if not error.transient or failures == tries or left <= 0:
                raise
            time.sleep(min(backoff_seconds(failures, error), left))


def _decided(ask: _Ask, seconds: float) -> dict[str, Any]:
    """Asks again until there is a verdict, and once just as the deadline comes."""
    started = time.monotonic()
    until = started + seconds + _GRACE_SECONDS
    while (waited := time.monotonic() - started) < seconds + _GRACE_SECONDS:
        time.sleep(min(poll_seconds(waited), max(seconds - waited, poll_seconds(0))))
        answer = _answered(ask, until)
        if answer["verdict"] != "pending":
            return answer
    raise DSHError("timeout", "A person was asked, and the server did not say in time what they decided.")


def _verdict(answer: dict[str, Any]) -> GuardVerdict:
    verdict, rule, decided_by = answer["verdict"], answer.get("rule"), answer.get("decidedBy")
    if verdict == "allow":
        return GuardVerdict(True, "", rule, decided_by)
    if verdict != "deny":
        raise DSHError("unknown_verdict", f"The verdict {verdict!r} is not known to this release.")
    if answer.get("timedOut"):
        message = f'{_DENIED}: rule "{rule}" asks a person, and nobody answered in time.'
        return GuardVerdict(False, message, rule, decided_by, timed_out=True)
    how = f"asks a person, and {decided_by} said no" if decided_by else "forbids it"
    why = f" Reason: {answer['reason']}" if answer.get("reason") else ""
    return GuardVerdict(False, f'{_DENIED}: rule "{rule}" {how}.{why}', rule, decided_by)
