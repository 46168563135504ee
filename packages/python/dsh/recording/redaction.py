"""The server's built-in secret masking, for content that is cut before the server sees it.

packages/core/test/redaction/python-rules.test.ts writes redaction_rules.json from those rules.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

_NAME_CHARS_MAX = 64
_PASSES_MAX = 4
# Shorter than this, a run of base64's characters may well be a path or a URL.
_BLOB_CHARS_MIN = 160

_NESTED_ESCAPE = re.compile(r'(?<!\\)\\+(u00[0-7][0-9a-fA-F]|[nrt"/])')
_BASE64_LINE = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60,}")
_FILE_START = re.compile(r"iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0")
_MASK = re.compile(r"\[REDACTED:([\w-]{1,40})\]", re.ASCII)
# What a diff, a listing, grep or source code puts around a line.
_LINE_START = r"(?:[\w./@~-]{1,200}[:-])?[^A-Za-z]{0,80}"
_LINE_END = r"""(?:\\r)?(?:\\n)?["',;+ \t\r\n]{0,80}\Z"""
_OPENS_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----" + _LINE_END)
_KEY_LINE = re.compile(_LINE_START + r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]+" + _LINE_END, re.ASCII)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
_KEY_PREAMBLE = re.compile(_LINE_START + "(?:" + _LINE_END + "|[A-Za-z-]{1,40}: )", re.ASCII)


class _Rule(NamedTuple):
    kind: str
    hint: re.Pattern[str]
    pattern: re.Pattern[str]
    chance: bool


class _Secret(NamedTuple):
    start: int
    end: int
    kind: str


@cache
def _rules() -> list[_Rule]:
    def compiled(source: str) -> re.Pattern[str]:
        return re.compile(source.replace("(?<secret>", "(?P<secret>"), re.ASCII)

    rules = json.loads(files("dsh.recording").joinpath("redaction_rules.json").read_bytes())
    return [
        _Rule(rule["kind"], compiled(rule["hint"]), compiled(rule["pattern"]), rule.get("chance", False))
        for rule in rules
    ]


@cache
def _any_hint() -> re.Pattern[str]:
    return re.compile("|".join([r"\\", *(rule.hint.pattern for rule in _rules())]), re.ASCII)


def redact(value: Any, name: str = "") -> Any:
    """A JSON value with `[REDACTED:kind]` for each secret. `name` is that of the member it is."""
    if isinstance(value, dict):
        masked: dict[str, Any] = {}
        for key, item in value.items():
            shown = _mask(key, "")
            # Two names that were both secrets must not become one member.
            masked[f"{shown} ({len(masked)})" if shown in masked else shown] = redact(item, key)
        return masked
    if isinstance(value, list):
        return [redact(item) for item in _without_key_lines(value)]
    return _mask(value, name) if isinstance(value, str) else value


def _without_key_lines(items: list[Any]) -> Iterator[Any]:
    """A key that comes as a list of lines, as in a diff, has no one string that looks like a key."""
    place = "outside"
    for item in items:
        if not isinstance(item, str):
            place = "outside"
        elif place != "outside" and _KEY_LINE.match(item) and (place == "body" or _KEY_MATERIAL.search(item)):
            place, item = "body", "[REDACTED:private_key]"
        elif _OPENS_KEY.search(item) or (place == "preamble" and _KEY_PREAMBLE.match(item)):
            place = "preamble"
        else:
            place = "outside"
        yield item


def _mask(text: str, name: str) -> str:
    """A mask can give its neighbour the edge that a rule asks for, so this repeats until nothing is found."""
    # With its name before it, a member's value reads like an assignment in a file.
    lead = f'{name[-_NAME_CHARS_MAX:]}="'
    if len(text) < _BLOB_CHARS_MIN and not _any_hint().search(lead + text):
        return text
    for _ in range(_PASSES_MAX):
        secrets = _unmasked_secrets(text, lead)
        if not secrets:
            return text
        kept = [0, *(secret.end for secret in secrets)]
        masked = [
            f"{text[start : secret.start]}[REDACTED:{secret.kind}]" for start, secret in zip(kept, secrets)
        ]
        text = "".join(masked) + text[kept[-1] :]
    secrets = _unmasked_secrets(text, lead)
    return f"[REDACTED:{secrets[0].kind}]" if secrets else text


def _unmasked_secrets(text: str, lead: str) -> list[_Secret]:
    flat, source = _flatten(text)
    joined: list[_Secret] = []
    for start, end, kind in sorted(_find(lead + flat), key=lambda secret: secret.start):
        if start < len(lead):
            continue
        start, end = source(start - len(lead)), source(end - len(lead))
        if joined and start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, end))
        else:
            joined.append(_Secret(start, end, kind))

    kinds = {rule.kind for rule in _rules()}
    masks = [mask.span() for mask in _MASK.finditer(text) if mask[1] in kinds] if joined else []
    mask_ends = [end for _, end in masks]
    left = []
    for start, end, kind in joined:
        at = bisect_right(mask_ends, start)
        while at < len(masks) and masks[at][0] < end:
            left.append(_Secret(start, masks[at][0], kind))
            start = masks[at][1]
            at += 1
        left.append(_Secret(start, end, kind))
    return [secret for secret in left if secret.start < secret.end]


def _flatten(text: str) -> tuple[str, Callable[[int], int]]:
    """Text without the escapes of JSON nested in it, and the way back to where each character stood."""
    positions: list[int] = []
    shifts = [0]

    def decode(escape: re.Match[str]) -> str:
        positions.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        char: str = json.loads(f'"\\{escape[1]}"')
        return char

    return _NESTED_ESCAPE.sub(decode, text), lambda at: at + shifts[bisect_left(positions, at)]


def _find(text: str) -> Iterator[_Secret]:
    for kind, hint, pattern, chance in _rules():
        if not hint.search(text):
            continue
        group = pattern.groupindex.get("secret", 0)
        found = [_Secret(*match.span(group), kind) for match in pattern.finditer(text)]
        yield from _outside_blobs(found, text) if chance and found else found


def _outside_blobs(secrets: list[_Secret], text: str) -> Iterator[_Secret]:
    """The secrets that are not a mere part of base64 data, on one line or wrapped."""
    runs: list[tuple[int, int]] = []
    for line in _BASE64_LINE.finditer(text):
        wrapped = runs and line.start() - runs[-1][1] <= 2 and text[line.start() - 1] == "\n"
        runs.append((runs.pop()[0] if wrapped else line.start(), line.end()))
    blobs = [
        (start, end)
        for start, end in runs
        if end - start >= _BLOB_CHARS_MIN or _FILE_START.match(text, start)
    ]
    ends = [end for _, end in blobs]
    for secret in secrets:
        at = bisect_left(ends, secret.end)
        if at == len(blobs) or blobs[at][0] > secret.start or blobs[at] == (secret.start, secret.end):
            yield secret
