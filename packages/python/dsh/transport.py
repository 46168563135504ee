"""HTTP as the server speaks it: credentials, problems, retries, slow work and links to files."""

from __future__ import annotations

import gzip
import itertools
import os
import re
import socket
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urljoin

from .backoff import backoff_seconds, poll_seconds, retry_after
from .encoding import dumps, loads
from .errors import ApiError, ConnectionFailed, DSHError, Unacknowledged
from .head_hints import HeadHints
from .limits import PAGE_ITEMS_MAX
from .settings import Credential, authorization, is_loopback, origin_of, resolve_base_url

T = TypeVar("T")

# Longer than the gateway's 30 seconds, so that the gateway's own answer arrives first.
REQUEST_SECONDS_DEFAULT = 40.0
_REDIRECTS_MAX = 5
# Compressing a smaller body costs more than it saves.
_GZIP_BYTES_MIN = 1024
_DOWNLOAD_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: Mapping[str, object] = field(default_factory=dict)
    body: bytes | None = None
    content_type: str = "application/json"
    idempotent: bool = False
    """Says that a POST does no harm when it arrives twice, so that it is repeated after a lost answer."""
    retries: int | None = None
    timeout: float | None = None
    accepts: Callable[[dict[str, Any]], bool] | None = None
    """Whether an answer is the server's to this call. A proxy can answer 200 to what it never passed on."""


def json_body(**members: object) -> bytes:
    return dumps({name: value for name, value in members.items() if value is not None}).encode()


def segment(name: str) -> str:
    """An id as one segment of a path."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.:-]{0,127}", name, re.ASCII):
        raise DSHError(
            "invalid_id", f"{name!r} is not an id: up to 128 letters, digits and . _ - characters."
        )
    return quote(name, safe="")


def session_path(session_id: str, rest: str = "") -> str:
    return f"/v1/sessions/{segment(session_id)}{rest}"


class _NoRedirects(urllib.request.HTTPErrorProcessor):
    """Returns every response as it is. urllib would follow a redirect to any host, with the key."""

    def http_response(self, request: urllib.request.Request, response: HTTPResponse) -> HTTPResponse:
        return response

    https_response = http_response


class Transport:
    def __init__(self, base_url: str | None, credential: Credential, retries: int, timeout: float) -> None:
        self.base_url = resolve_base_url(base_url)
        self._origin = origin_of(self.base_url)
        self._credential = os.environ.get("TRAJECTORY_KEY") if credential is None else credential
        self._retries = retries
        self._timeout = timeout
        self.head_hints = HeadHints()

    def json(self, call: Call) -> Any:
        return self._follow(call, lambda response: self._parse(call, _read_all(response)))

    def _parse(self, call: Call, body: bytes) -> Any:
        checked = call.method != "GET" or call.accepts is not None
        try:
            answer = loads(body)
        except ValueError as error:
            if not checked:
                message = f"{self.base_url} did not answer with JSON. Check that it is a Trajectory server."
                raise DSHError("unexpected_answer", message) from error
            answer = None
        if checked and not (isinstance(answer, dict) and (call.accepts is None or call.accepts(answer))):
            raise Unacknowledged(
                "unacknowledged",
                f"{self.base_url} answered with success, but not with the result of this request. "
                "Check that it is a Trajectory server, and any proxy in between.",
            )
        return answer

    def stream(self, call: Call) -> Iterator[bytes]:
        with self._follow(call, lambda answer: answer) as response, _connection(response.url):
            while chunk := response.read(_DOWNLOAD_CHUNK_BYTES):
                yield chunk
            # A read of part of a body does not notice that the body stopped short.
            if response.length:
                raise IncompleteRead(b"", response.length)

    def items(
        self,
        path: str,
        member: str,
        query: Mapping[str, object],
        limit: int | None = None,
        on_page: Callable[[dict[str, Any]], object] | None = None,
    ) -> Iterator[Any]:
        """The items of a paged list. A page is fetched only when the one before it is used up."""

        def pages() -> Iterator[Any]:
            size = min(limit or PAGE_ITEMS_MAX, PAGE_ITEMS_MAX)
            cursor = None
            while True:
                position = {**query, "limit": size, "cursor": cursor}
                page = self.json(Call("GET", path, position, accepts=lambda answer: member in answer))
                if on_page:
                    on_page(page)
                yield from page[member]
                if (cursor := page.get("nextCursor")) is None:
                    return

        return itertools.islice(pages(), limit)

    def _follow(self, call: Call, read: Callable[[HTTPResponse], T]) -> T:
        given = {name: value for name, value in call.query.items() if value is not None}
        query = urlencode(
            {name: dumps(value) if isinstance(value, bool) else value for name, value in given.items()},
            quote_via=quote,
            errors="replace",
        )
        url = self.base_url + call.path + (f"?{query}" if query else "")
        redirects = 0
        started = time.monotonic()
        while redirects <= _REDIRECTS_MAX:
            outcome = self._with_retries(call, url, read)
            if not isinstance(outcome, _Redirect):
                return outcome
            if outcome.wait is None:
                redirects += 1
            else:
                time.sleep(max(outcome.wait, poll_seconds(time.monotonic() - started)))
            url = self._resolve(outcome.location, url)
            call = replace(call, method="GET", body=None)
        raise DSHError("redirect_loop", f"{self.base_url} redirects without end.")

    def _resolve(self, link: str, base: str) -> str:
        # The server does not know the path under which a proxy mounts it, so its own links lack that too.
        own = re.match("/(?!/)", link) and origin_of(base) == self._origin
        url = self.base_url + link if own else urljoin(base, link)
        # urllib also opens file: and ftp: links.
        if origin_of(url)[0] not in ("http", "https"):
            raise DSHError("unexpected_answer", f"{self.base_url} answered with a link that is not HTTP.")
        return url

    def _with_retries(self, call: Call, url: str, read: Callable[[HTTPResponse], T]) -> T | _Redirect:
        retries = self._retries if call.retries is None else call.retries
        failures = 0
        while True:
            try:
                return self._exchange(call, url, read)
            except DSHError as error:
                failures += 1
                had_no_effect = error.code == "unreachable" or getattr(error, "status", None) == 429
                repeatable = call.method != "POST" or call.idempotent or had_no_effect
                if not (error.transient and repeatable) or failures > retries:
                    raise
                time.sleep(backoff_seconds(failures, error))

    def _exchange(self, call: Call, url: str, read: Callable[[HTTPResponse], T]) -> T | _Redirect:
        origin = origin_of(url)
        headers = authorization(self._credential) if origin == self._origin else {}
        body = call.body
        if body is not None:
            headers["Content-Type"] = call.content_type
            if len(body) >= _GZIP_BYTES_MIN:
                body, headers["Content-Encoding"] = gzip.compress(body, compresslevel=6), "gzip"
                # API Gateway decodes a body of a text type as UTF-8, which would ruin gzip.
                headers["Content-Type"] = "application/octet-stream"
        opener = self._direct if is_loopback(origin[1]) else self._proxied
        request = urllib.request.Request(url, body, headers, method=call.method)
        with _connection(url):
            response: HTTPResponse = opener.open(request, timeout=call.timeout or self._timeout)
            location = response.headers.get("Location")
            asked = retry_after(response.headers.get("Retry-After"))
            if location and response.status in (202, 303):
                response.close()
                wait = 1.0 if asked is None else asked
                return _Redirect(location, wait if response.status == 202 else None)
            if response.status >= 300:
                raise ApiError(response.status, _problem(url, response), asked)
            return read(response)

    @cached_property
    def _direct(self) -> urllib.request.OpenerDirector:
        return urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({}))

    @cached_property
    def _proxied(self) -> urllib.request.OpenerDirector:
        return urllib.request.build_opener(_NoRedirects)


@dataclass(frozen=True)
class _Redirect:
    location: str
    wait: float | None
    """Seconds to wait, for work that is still running. None for a result that is stored at `location`."""


def _read_all(response: HTTPResponse) -> bytes:
    with response:
        return response.read()


def _server(url: str) -> str:
    # The query is left out of messages, because in a link to a file it is a credential.
    return "{}://{}:{}".format(*origin_of(url))


def _problem(url: str, response: HTTPResponse) -> dict[str, Any]:
    """Gateways, proxies and S3 refuse in their own words, without a problem document."""
    text = _read_all(response).decode(errors="replace")
    try:
        problem = loads(text)
    except ValueError:
        problem = None
    detail = f"{_server(url)} answered {response.status}: {' '.join(text[:200].split())}"
    return {"detail": detail, **(problem if isinstance(problem, dict) else {})}


@contextmanager
def _connection(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        if isinstance(cause, (ConnectionRefusedError, socket.gaierror)):
            advice = "Check the URL, or start a local server with `trajectory serve`."
            raise ConnectionFailed(
                "unreachable", f"Cannot reach {_server(url)} ({cause}). {advice}"
            ) from error
        raise ConnectionFailed("connection_lost", f"The request to {_server(url)} failed: {cause}") from error
