"""The client, which calls one server as one caller."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from .encoding import dumps
from .errors import RecorderError
from .recording.backlog import Backlog
from .recording.chunks import Destination
from .recording.recorder import Recorder
from .recording.spool import Spool
from .searching import search_team
from .session import Session, describes_session
from .settings import Credential
from .transport import REQUEST_SECONDS_DEFAULT, Call, Transport, json_body


class DSHClient:
    """A Trajectory server. Threads may share a client.

    It uses the environment's proxy, except for loopback.
    """

    def __init__(
        self,
        base_url: str | None = None,
        api_key: Credential = None,
        *,
        retries: int = 4,
        timeout: float = REQUEST_SECONDS_DEFAULT,
    ) -> None:
        """`base_url` defaults to `TRAJECTORY_URL`, then the local server; `api_key` to `TRAJECTORY_KEY`."""
        self._transport = Transport(base_url, api_key, retries, timeout)

    @property
    def base_url(self) -> str:
        return self._transport.base_url

    def session(self, session_id: str) -> Session:
        """A session's calls, without asking the server whether it exists."""
        return Session(self._transport, session_id)

    def get_session(self, session_id: str) -> Session:
        return self.session(session_id).refresh()

    def create_session(
        self,
        id: str | None = None,
        *,
        title: str | None = None,
        project: str | None = None,
        owner: str | None = None,
        config: Mapping[str, object] | None = None,
    ) -> Session:
        body = json_body(id=id, title=title, project=project, owner=owner, config=config)
        info = self._transport.json(Call("POST", "/v1/sessions", body=body, accepts=describes_session(id)))
        return Session(self._transport, info["id"], info)

    def list_sessions(
        self,
        *,
        sort: Literal["updated", "created", "size"] | None = None,
        status: Literal["active", "archived"] | None = None,
        project: str | None = None,
        owner: str | None = None,
        parent: str | None = None,
        q: str | None = None,
        from_: str | int | None = None,
        to: str | int | None = None,
        period: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Session]:
        """The sessions that the caller may read, fetched a page at a time as you go."""
        query = {"sort": sort, "status": status, "project": project, "owner": owner, "parent": parent, "q": q}
        when = {"from": from_, "to": to, "period": period}
        for info in self._transport.items("/v1/sessions", "sessions", {**query, **when}, limit):
            yield Session(self._transport, info["id"], info)

    def search(
        self,
        q: str | None = None,
        *,
        regex: str | None = None,
        tool: str | None = None,
        command: str | None = None,
        path: str | None = None,
        outcome: Literal["success", "error", "not_run", "unknown", "no_result"] | None = None,
        event_type: str | Sequence[str] | None = None,
        project: str | None = None,
        owner: str | None = None,
        from_: str | int | None = None,
        to: str | int | None = None,
        period: str | None = None,
        limit: int | None = None,
        on_progress: Callable[[dict[str, Any]], object] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """The matching events of every session that the caller may read, the newest sessions first.

        To stop, leave the loop, or raise in `on_progress`, which hears of each answer of the server.
        If a session could not be read, `SearchIncomplete` is raised after the last hit.
        """
        types = event_type if isinstance(event_type, str) else ",".join(event_type or ())
        query = {
            "q": q,
            "regex": regex,
            "type": types or None,
            "tool": tool,
            "command": command,
            "path": path,
            "outcome": outcome,
            "project": project,
            "owner": owner,
            "from": from_,
            "to": to,
            "period": period,
        }
        return search_team(self._transport, query, limit, on_progress)

    def list_approvals(
        self, *, project: str | None = None, limit: int | None = None
    ) -> Iterator[dict[str, Any]]:
        """The requests that wait for a decision."""
        # The route cannot filter by project, so that is done here.
        found = self._transport.items("/v1/approvals", "approvals", {}, limit if project is None else None)
        return islice(
            (request for request in found if project is None or request["project"] == project), limit
        )

    def me(self) -> dict[str, Any]:
        """Who the server takes the caller to be: `actor`, `role` and `projects`."""
        identity: dict[str, Any] = self.request("GET", "/v1/me")
        return identity

    def request(
        self, method: str, path: str, *, query: Mapping[str, object] | None = None, body: object = None
    ) -> Any:
        """Calls any route and returns its JSON, after waiting for slow work and following a link."""
        encoded = None if body is None else dumps(body).encode()
        return self._transport.json(Call(method.upper(), "/" + path.lstrip("/"), query or {}, encoded))

    def recorder(
        self,
        session_id: str,
        *,
        project: str | None = None,
        owner: str | None = None,
        spool_dir: str | os.PathLike[str] | None = None,
        on_error: Callable[[RecorderError], object] | None = None,
        linger: float = 0.1,
        memory_bytes_max: int = 64 * 1024 * 1024,
        exit_wait: float = 5.0,
    ) -> Recorder:
        """A recorder for use inside an agent.

        With `spool_dir`, events wait on disk, and the next recorder there sends what a crash left.
        `on_error` hears of every refusal, outage and loss; by default the `dsh` logger warns of them.
        `linger` is the seconds for which events are gathered, and `exit_wait` those for which a process
        that is ending goes on trying to deliver.
        """
        destination = Destination(self.session(session_id).id, project, owner)
        # The path is made absolute here, because a forked child opens its own spool, perhaps elsewhere.
        folder = None if spool_dir is None else Path(spool_dir).expanduser().absolute()

        def backlog() -> Backlog:
            spool = None if folder is None else Spool(folder, self.base_url, destination)
            return Backlog(destination, spool, memory_bytes_max)

        return Recorder(self._transport, session_id, backlog, on_error, linger, exit_wait)
