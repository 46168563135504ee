"""JSON that changes no digit, and that has a spelling for any Python value."""

from __future__ import annotations

import base64
import dataclasses
import datetime
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal, InvalidOperation
from enum import Enum
from json.encoder import encode_basestring
from typing import Any

from .limits import NESTING_MAX

# Python refuses to convert integers of more than 4,300 digits.
_INT_DIGITS_MAX = 4000
_SURROGATE = re.compile("[\ud800-\udfff]")


class ExactNumber(float):
    """A number that a float would change. It computes as the nearest float, and `text` has its digits."""

    text: str

    def __new__(cls, text: str) -> ExactNumber:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __getnewargs__(self) -> tuple[Any]:
        return (self.text,)

    def __repr__(self) -> str:
        return self.text


def loads(text: str | bytes) -> Any:
    """Like `json.loads`, but `1e400` becomes an `int`, and a longer fraction an `ExactNumber`."""
    return json.loads(text, parse_float=_parse_float, parse_int=_parse_int)


def _parse_int(text: str) -> int | float:
    return int(text) if len(text) <= _INT_DIGITS_MAX else ExactNumber(text)


def _parse_float(text: str) -> int | float:
    number = float(text)
    if repr(number) == text:
        return number
    try:
        exact = Decimal(text)
    except InvalidOperation:
        return ExactNumber(text)
    if exact == Decimal(repr(number)):
        return number
    # The standard library's `json.dump` keeps an int's value too, where it would write Infinity for a float.
    if 0 <= exact.adjusted() < _INT_DIGITS_MAX and exact == exact.to_integral_value():
        return int(exact)
    return ExactNumber(text)


def dumps(value: object) -> str:
    """One line of valid JSON for any value: NaN, dates, bytes, sets, cycles and objects included."""
    # UTF-8 has no spelling for half a surrogate pair, but JSON has.
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", _write(value, set()))


def _write(value: object, ancestors: set[int]) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, (int, float, Decimal)):
        return _number(value)
    if id(value) in ancestors:
        return '"[Circular]"'
    if len(ancestors) >= NESTING_MAX - 1:
        return '"[Too deep]"'
    ancestors.add(id(value))
    try:
        return _write_object(value, ancestors)
    except Exception as error:
        return encode_basestring(f"[Unreadable {type(value).__name__}: {type(error).__name__}]")
    finally:
        ancestors.discard(id(value))


def _number(value: float | Decimal) -> str:
    if isinstance(value, ExactNumber):
        return value.text
    if isinstance(value, float):
        return float.__repr__(value) if math.isfinite(value) else f'"{json.dumps(value)}"'
    exact = Decimal(value)
    return str(exact) if exact.is_finite() else f'"{exact}"'


def _write_object(value: object, ancestors: set[int]) -> str:
    # Containers are copied first, since another thread may be changing them.
    if isinstance(value, Mapping):
        members = [f"{_name(key, ancestors)}:{_write(item, ancestors)}" for key, item in list(value.items())]
        return "{" + ",".join(members) + "}"
    if isinstance(value, (bytes, bytearray, memoryview)):
        return f'"{base64.b64encode(bytes(value)).decode()}"'
    if isinstance(value, Set):
        # Sorted, so that an event sent again from another process is still a duplicate.
        return _array(sorted(_write(item, ancestors) for item in list(value)))
    if isinstance(value, Sequence) and not isinstance(value, range):
        return _array([_write(item, ancestors) for item in list(value)])
    return _write(_simplified(value), ancestors)


def _array(items: Iterable[str]) -> str:
    return "[" + ",".join(items) + "]"


def _name(key: object, ancestors: set[int]) -> str:
    written = _write(key, ancestors)
    return written if written.startswith('"') else encode_basestring(written)


def _simplified(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (datetime.timedelta, os.PathLike, uuid.UUID)):
        return str(value)
    if isinstance(value, BaseException):
        return {"name": type(value).__name__, "message": str(value)}
    # Pydantic models, this package's events, and NumPy arrays and scalars.
    for method in ("model_dump", "to_dict", "tolist"):
        if callable(getattr(type(value), method, None)):
            return getattr(value, method)()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # An iterator is only described too, because reading it would use up items that the agent needs.
    return repr(value)
