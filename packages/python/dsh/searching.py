"""Searches every session that the caller may read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .errors import SearchIncomplete
from .transport import Transport


def search_team(
    transport: Transport,
    query: Mapping[str, object],
    limit: int | None,
    on_progress: Callable[[dict[str, Any]], object] | None,
) -> Iterator[dict[str, Any]]:
    unreadable: list[dict[str, str]] = []

    def on_page(page: dict[str, Any]) -> None:
        unreadable.extend(page["unreadable"])
        if on_progress:
            on_progress({**page["progress"], "unreadable": list(unreadable)})

    yield from transport.items("/v1/search", "hits", query, limit, on_page)
    if unreadable:
        raise SearchIncomplete(unreadable)
