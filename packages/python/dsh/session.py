"""The calls on one session."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from .appending import acknowledges, post_events
from .encoding import dumps
from .errors import ApiError, DSHError, WaitTimeout
from .events import Event, Verdict, approval_data, encode_event, new_event_id
from .following import follow_events
from .guarding import GuardVerdict, guard_call
from .transport import Call, Transport, json_body, segment, session_path

View = Literal["all", "active"]
ExportFormat = Literal["json", "jsonl", "markdown", "csv"]


class Session:
    """A session. It need not exist yet: the first append creates it."""

    def __init__(self, transport: Transport, id: str, info: dict[str, Any] | None = None) -> None:
        self.id = id
        self._transport = transport
        self._path = session_path(id)
        self._info = info
        if info:
            transport.head_hints.note(id, info)

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    @property
    def info(self) -> dict[str, Any]:
        """All its fields (`owner`, `status`, `eventCount`, `head`, …) as they were when last fetched."""
        return self._info or self.refresh().info

    @property
    def parent_id(self) -> str | None:
        parent: str | None = self.info["parentId"]
        return parent

    @property
    def title(self) -> str | None:
        title: str | None = self.info["title"]
        return title

    def refresh(self) -> Session:
        self._info = self._get("")
        return self

    def append(
        self,
        events: Mapping[str, object] | Iterable[Mapping[str, object]],
        *,
        expected_seq: int | None = None,
        project: str | None = None,
        owner: str | None = None,
    ) -> dict[str, Any]:
        """Stores an event or a batch, all or none, and returns `{"events": receipts, "head": head}`."""
        lines = [
            encode_event(event).encode() for event in ([events] if isinstance(events, Mapping) else events)
        ]
        expected = "" if expected_seq is None else f',"expectedSeq":{dumps(expected_seq)}'
        body = b'{"events":[%b]%b}' % (b",".join(lines), expected.encode())
        return post_events(self._transport, self.id, lines, project=project, owner=owner, body=body)

    def events(
        self,
        event_type: str | Iterable[str] | None = None,
        view: View = "all",
        *,
        q: str | None = None,
        after: int | None = None,
        before: int | None = None,
        order: Literal["asc", "desc"] = "asc",
        limit: int | None = None,
    ) -> Iterator[Event]:
        """The events, fetched a page at a time as you go. `after` and `before` are seqs."""
        query = {**_filter(event_type, view, q), "after": after, "before": before, "order": order}
        return map(Event.from_dict, self._transport.items(f"{self._path}/events", "events", query, limit))

    def get_trajectory(
        self, event_type: str | Iterable[str] | None = None, view: View = "all", *, q: str | None = None
    ) -> list[Event]:
        """The events as one list. `view="active"` leaves out what a restore abandoned."""
        return list(self.events(event_type, view, q=q))

    def get_event(self, event_id: str) -> Event:
        return Event.from_dict(self._get(f"/events/{segment(event_id)}"))

    def follow(
        self,
        event_type: str | Iterable[str] | None = None,
        view: View = "all",
        *,
        q: str | None = None,
        after: int = 0,
        wait: float | None = None,
        long_poll: bool = False,
    ) -> Iterator[Event]:
        """The events past `after`, then each new one as it arrives, for `wait` seconds or without end.

        With `long_poll` the server holds each request until there is news, which on AWS bills a function
        for the whole wait.
        """
        return follow_events(self._transport, self.id, _filter(event_type, view, q), after, wait, long_poll)

    def fork(self, after_event: str, *, id: str | None = None) -> Session:
        """A new session with this one's events up to and including `after_event`."""

        def post(key: str | None) -> Any:
            body = json_body(afterEvent=after_event, id=id, idempotencyKey=key)
            path = f"{self._path}/fork"
            return self._transport.json(
                Call("POST", path, body=body, idempotent=key is not None, accepts=describes_session(id))
            )

        try:
            info = post(new_event_id())
        except ApiError as error:
            # Release 0.1.0 refuses the key, and makes nothing. Without a key, a lost answer is not retried.
            if error.status != 400 or 'unknown field "idempotencyKey"' not in str(error):
                raise
            info = post(None)
        return Session(self._transport, info["id"], info)

    def restore(self, to_event: str, *, expected_seq: int | None = None) -> dict[str, Any]:
        """Goes on from `to_event`. The events after it are kept, and marked `restored_away`.

        With `expected_seq`, it is refused as `unexpected_seq` unless the head is still there.
        """
        event_id = new_event_id()
        body = json_body(toEvent=to_event, id=event_id, expectedSeq=expected_seq)
        stored = acknowledges([event_id])
        return self._call(Call("POST", f"{self._path}/restore", body=body, idempotent=True, accepts=stored))

    def send(self, text: str, wait: float | None = None) -> Event:
        """Appends a `user.message` and returns it; with `wait` (seconds), the next `agent.message`."""
        message = self._append_one("user.message", {"content": text})
        if wait is None:
            return message
        for answer in self.follow("agent.message", "active", after=message.seq, wait=wait):
            return answer
        raise WaitTimeout(f"No agent answered in session {self.id} within {wait:g} s.", message.id)

    def get_listener(self) -> dict[str, Any] | None:
        """The agent that takes this session's messages, or None if none is known to."""
        listener: dict[str, Any] | None = self._get("/listener")["listener"]
        return listener

    def guard(
        self,
        tool: str,
        params: object = None,
        *,
        call_id: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        agent: str | None = None,
        project: str | None = None,
        wait: float | None = None,
    ) -> GuardVerdict:
        """Records a call, holds it against the team's rules, and waits for a person if one must be asked.

        Run the call only if the verdict is true. A failure is a denial too. `call_id` is the agent's own id
        for the call, or the id of its `tool.call` event. `wait` shortens the seconds that a person has.
        """
        call_id = call_id or new_event_id()
        folder = None if cwd is None else os.fspath(cwd)
        body = json_body(callId=call_id, tool=tool, params=params, cwd=folder, agent=agent, waitSeconds=wait)
        return guard_call(self._transport, f"{self._path}/guard", call_id, body, project, wait)

    def request_approval(
        self,
        tool: str,
        params: object = None,
        *,
        risk_level: str | None = None,
        tool_call_id: str | None = None,
        wait: float | None = None,
    ) -> Verdict:
        """Asks, then waits until someone else decides through the server, or for `wait` seconds."""
        data = approval_data(tool, params, risk_level, tool_call_id)
        return self._verdict(self._append_one("tool.approval.requested", data), wait)

    def wait_for_decision(self, approval_id: str, wait: float | None = None) -> Verdict:
        """Waits for the decision on a request made earlier, after a timeout or a restart."""
        request = self.get_event(approval_id)
        if request.type != "tool.approval.requested":
            raise DSHError(
                "invalid_request", f"{approval_id} is a {request.type}, not a request for approval."
            )
        return self._verdict(request, wait)

    def decide(
        self, approval_id: str, decision: Literal["allowed", "denied"], reason: str | None = None
    ) -> dict[str, Any]:
        path = f"{self._path}/approvals/{segment(approval_id)}"
        body = json_body(decision=decision, reason=reason)
        return self._call(Call("POST", path, body=body, accepts=acknowledges([None])))

    def get_state(self, at: str | None = None) -> dict[str, Any]:
        """Config, pending approvals, calls with no result and counters, at an event or at the head."""
        return self._get("/state", at=at)

    def get_context(
        self, format: Literal["openai", "anthropic", "ai-sdk", "responses"] = "openai", at: str | None = None
    ) -> dict[str, Any]:
        """The active line under `"messages"`, as that model API takes them."""
        return self._get("/context", format=format, at=at)

    def get_snapshots(self) -> list[dict[str, Any]]:
        snapshots: list[dict[str, Any]] = self._get("/snapshots")["snapshots"]
        return snapshots

    def get_report(self) -> dict[str, Any]:
        return self._get("/report")

    def export(self, format: ExportFormat = "json", *, store: bool = False) -> Iterator[bytes]:
        """The exported file, in chunks, as it arrives."""
        query = {"format": format, "store": store or None}
        return self._transport.stream(Call("GET", f"{self._path}/export", query))

    def export_to(self, path: str | os.PathLike[str], format: ExportFormat = "json") -> None:
        """Writes the exported file whole or not at all."""
        target = Path(path).resolve()
        draft = target.with_name(f".trajectory-{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as file:
                file.writelines(self.export(format))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _verdict(self, request: Event, wait: float | None) -> Verdict:
        for event in self.follow("tool.approval.resolved", "active", after=request.seq, wait=wait):
            # Anyone who may append can claim a decision, and a parent's decision covers no call of a fork.
            if event.verified and not event.inherited and event.data.get("approvalId") == request.id:
                return Verdict(
                    event.data.get("decision") == "allowed", event.actor, event.data.get("reason"), event
                )
        raise WaitTimeout(f"Nobody decided on {request.id} in session {self.id} in time.", request.id)

    def _append_one(self, type: str, data: Mapping[str, object]) -> Event:
        event_id = new_event_id()
        self.append({"id": event_id, "type": type, "data": data})
        return self.get_event(event_id)

    def _get(self, rest: str, **query: object) -> dict[str, Any]:
        return self._call(Call("GET", self._path + rest, query))

    def _call(self, call: Call) -> dict[str, Any]:
        answer: dict[str, Any] = self._transport.json(call)
        self._transport.head_hints.note(self.id, answer)
        return answer


def describes_session(session_id: str | None) -> Callable[[dict[str, Any]], bool]:
    """Tests that an answer is a new session: the one with this id, if the caller chose one."""
    return lambda answer: "head" in answer and "id" in answer and session_id in (None, answer["id"])


def _filter(event_type: str | Iterable[str] | None, view: View, q: str | None) -> dict[str, object]:
    types = event_type if isinstance(event_type, str) else ",".join(event_type or ())
    return {"type": types or None, "view": view, "q": q or None}
