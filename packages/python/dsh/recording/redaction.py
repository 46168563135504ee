"""The server's built-in secret masking, for content that is split before the server sees it.

This follows packages/core/src/redaction, and works on JSON text as that does. The expressions are the
server's own: packages/core/test/redaction/python-rules.test.ts writes them to redaction_rules.json.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from ..encoding import dumps, loads

_PASSES_MAX = 3
# Every prefix has at least this many characters, by which its rules are looked up.
_KEY_CHARS = 3
# A secret may run on into the prefix of the next, so the search resumes this far before its end.
_PREFIX_CHARS_MAX = 16
# Shorter than this, a run of base64's characters may well be a path or a URL.
_BASE64_CHARS_MIN = 160

_STRING_CONTENT = re.compile(r'[^"\\]*(?:\\.[^"\\]*)*')
_STRING = re.compile(f'"({_STRING_CONTENT.pattern})"')
_NEEDLESS_ESCAPE = re.compile(r"\\(?<!\\\\)\\*u(00(?:[2-6][0-9a-fA-F]|7[0-9a-eA-E]|0[9aAdD]))")
_ESCAPED_SLASH = re.compile(r"\\(?<!\\\\)\\*(/)")
_USUAL_SPELLINGS = [json.dumps(chr(code))[1:-1] for code in range(128)]
_BASE64_LINE = re.compile(r"(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nrt]))[A-Za-z0-9+/]{60,}")
_LINE_BREAK = re.compile(r"(?:\\+r)?\\+n")
_FILE_START = re.compile(r"iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0")

# Where it starts, where it ends, and its kind.
_Secret = tuple[int, int, str]
_Source = Callable[[int], int]


class _Rule(NamedTuple):
    kind: str
    pattern: re.Pattern[str]
    chars_before: int
    by_chance: bool
    spans_strings: bool


@cache
def _rules() -> tuple[re.Pattern[str], dict[str, list[_Rule]]]:
    """The expression that matches wherever some rule does, and the rules by the start of their prefixes."""
    compiled = json.loads(files("dsh.recording").joinpath("redaction_rules.json").read_bytes())
    by_key: dict[str, list[_Rule]] = {}
    for fields in compiled["rules"]:
        rule = _Rule(
            fields["kind"],
            re.compile(fields["pattern"], re.ASCII),
            fields.get("charsBefore", 0),
            fields.get("byChance", False),
            fields.get("spansStrings", False),
        )
        for key in {prefix[:_KEY_CHARS] for prefix in fields["prefixes"].split("|")}:
            by_key.setdefault(key, []).append(rule)
    return re.compile(compiled["scanner"], re.ASCII), by_key


def redact(value: Any) -> Any:
    """A JSON value with `[REDACTED:kind]` in place of each secret."""
    text = dumps(value)
    passes = 0
    # A mask can give its neighbour the word boundary that a rule asks for, so repeat until nothing is found.
    # A string that is built to go on like that is masked whole.
    while secrets := _find(text):
        text = _apply_masks(text, secrets if passes < _PASSES_MAX else _whole_strings(text, secrets))
        passes += 1
    if passes == 0:
        return value
    return json.loads(text, parse_float=loads, parse_int=loads, object_pairs_hook=_with_distinct_names)


def _with_distinct_names(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """Two names that were both secrets must not become one member."""
    distinct: dict[str, Any] = {}
    for name, item in members:
        distinct[f"{name} ({len(distinct)})" if name in distinct else name] = item
    return distinct


def _apply_masks(text: str, secrets: list[_Secret]) -> str:
    pieces, kept = [], 0
    for start, end, kind in secrets:
        pieces.append(f"{text[kept:start]}[REDACTED:{kind}]")
        kept = end
    return "".join(pieces) + text[kept:]


def _whole_strings(text: str, secrets: list[_Secret]) -> list[_Secret]:
    strings = []
    for string in _STRING.finditer(text):
        start, end = string.span(1)
        at = bisect_left(secrets, (start,))
        if at < len(secrets) and secrets[at][0] < end:
            strings.append((start, end, secrets[at][2]))
    return strings


def _find(written: str) -> list[_Secret]:
    """The secrets in JSON text, in order, those that overlap joined under the kind of the first."""
    text, source = _normalize_escapes(written)
    joined: list[_Secret] = []
    for secret in sorted(_matches(text), key=lambda secret: secret[0]):
        if joined and secret[0] < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], secret[1]), joined[-1][2])
        else:
            joined.append(secret)
    if len(text) == len(written):
        return joined
    return [(source(start), source(end), kind) for start, end, kind in joined]


def _matches(text: str) -> Iterator[_Secret]:
    scanner, rules = _rules()
    base64_data = cache(lambda: _find_base64_data(text))

    def match_at(index: int) -> tuple[int, int, _Rule] | None:
        for rule in rules.get(text[index : index + _KEY_CHARS], ()):
            if (match := rule.pattern.match(text, index)) and match[1]:
                return match.start(1) - rule.chars_before, match.end(), rule
        return None

    offsets = sorted({rule.chars_before for group in rules.values() for rule in group})
    position = 0
    while (found := scanner.search(text, position)) and (matched := match_at(index := found.start())):
        start, end, rule = matched
        position = max(index + 1, start, end - _PREFIX_CHARS_MAX)
        # A rule's match starts a word, so within base64 data it has a `+` or a `/` beside it.
        beside = text[start - 1] in "+/" or text[end] in "+/"
        if rule.by_chance and beside and _is_part_of(base64_data(), start, end):
            continue
        # A value that was found by its context may have a prefix too, which tells its kind better.
        for offset in offsets if start > index else ():
            if (inner := match_at(start + offset)) and inner[0] == start:
                yield start, inner[1], inner[2].kind
                break
        if rule.spans_strings:
            for string in _STRING.finditer(text, start - 1, end + 1):
                yield (*string.span(1), rule.kind)
        else:
            yield start, end, rule.kind


def _find_base64_data(text: str) -> list[tuple[int, int]]:
    """The end and the start of each run of base64 data, on one line or wrapped."""
    runs: list[tuple[int, int]] = []
    for line in _BASE64_LINE.finditer(text):
        wrapped = runs and _LINE_BREAK.fullmatch(text, runs[-1][0], line.start())
        runs.append((line.end(), runs.pop()[1] if wrapped else line.start()))
    return [
        (end, start)
        for end, start in runs
        if end - start >= _BASE64_CHARS_MIN or _FILE_START.match(text, start)
    ]


def _is_part_of(runs: list[tuple[int, int]], start: int, end: int) -> bool:
    at = bisect_left(runs, (end,))
    return at < len(runs) and runs[at][1] <= start and runs[at] != (end, start)


def _normalize_escapes(written: str) -> tuple[str, _Source]:
    """Text with each ASCII character in its usual spelling, and the way back to where each was written."""

    def usual(code: str) -> str:
        return _USUAL_SPELLINGS[int(code, 16)]

    outer_text, outer = _replace_escapes(written, _NEEDLESS_ESCAPE, usual)
    # The characters of a nested escape may themselves have been escaped.
    inner_text, inner = _replace_escapes(outer_text, _NEEDLESS_ESCAPE, usual)
    # A text can have an escaped slash at every other character, so they are listed only if it holds a secret.
    slashes = cache(lambda: _replace_escapes(inner_text, _ESCAPED_SLASH, str)[1])
    return _ESCAPED_SLASH.sub("/", inner_text), lambda at: outer(inner(slashes()(at)))


def _replace_escapes(
    written: str, escapes: re.Pattern[str], replacement: Callable[[str], str]
) -> tuple[str, _Source]:
    # For each escape: its place in the result, and how much shorter the result is from there on.
    positions: list[int] = []
    shifts = [0]

    def replace(escape: re.Match[str]) -> str:
        replaced = replacement(escape[1])
        positions.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - len(replaced))
        return replaced

    return escapes.sub(replace, written), lambda at: at + shifts[bisect_left(positions, at)]
