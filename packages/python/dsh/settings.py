"""Which server to call, and as whom."""

from __future__ import annotations

import ipaddress
import os
import re
from collections.abc import Callable
from typing import Optional, Union
from urllib.parse import urlsplit

from .errors import DSHError

DEFAULT_URL = "http://127.0.0.1:3080"

Credential = Union[str, Callable[[], Optional[str]], None]
"""An API key or OIDC token, or a function that is asked for one before each request."""


def origin_of(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def resolve_base_url(given: str | None) -> str:
    text = (given or "").strip() or os.environ.get("TRAJECTORY_URL", "").strip() or DEFAULT_URL
    if re.match(r"[^/]*//[^/]*@", text):
        raise DSHError("invalid_url", "Put the key in api_key or TRAJECTORY_KEY, not in the URL.")
    wrong = DSHError("invalid_url", f"{text!r} is not a server's URL. Write it like {DEFAULT_URL}.")
    try:
        scheme, host, _ = origin_of(text)
    except ValueError as error:
        raise wrong from error
    if scheme not in ("http", "https") or not host or re.search(r"\s", text):
        raise wrong
    parts = urlsplit(text)
    return f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}"


def authorization(credential: Credential) -> dict[str, str]:
    key = ((credential() if callable(credential) else credential) or "").strip()
    # `http.client` would refuse it too, but with the key in its message.
    if re.search("[^!-~]", key):
        raise DSHError("invalid_key", "The key holds a space or a character that no key has. Copy it again.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
