"""Events on disk until the server has them.

A spool file is a header line and then events. Its name, `SESSION-STARTED-NONCE-NUMBER.jsonl`, sorts a
session's files in recording order. Its writer holds a lock on it until the last line is in; after that
any process may send and remove it, since sending twice stores once.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import json
import os
import secrets
import sys
import time
from dataclasses import asdict
from pathlib import Path

from ..errors import DSHError
from .chunks import Destination

_FORMAT_VERSION = 1

if sys.platform == "win32":

    def _lock(file: io.FileIO) -> None:
        """No lock is needed on Windows, where a file that is open cannot be renamed."""

    def _try_lock(path: Path) -> None:
        path.rename(path)

else:
    import fcntl

    def _lock(file: io.FileIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX)

    def _try_lock(path: Path) -> None:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _private(path: str, flags: int) -> int:
    # Secrets are masked by the server, so until then only this user may read the events.
    return os.open(path, flags, 0o600)


class SpoolFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.session_tag = path.name.partition("-")[0]

    def is_finished(self) -> bool:
        try:
            # A writer locks before it writes, so an empty file may be one that is about to be locked.
            if self.path.stat().st_size == 0:
                return False
            _try_lock(self.path)
        except (BlockingIOError, FileNotFoundError, PermissionError):
            return False
        return True

    def read(self) -> tuple[Destination, list[bytes]] | None:
        try:
            # What follows the last newline is an unfinished write, whose `record` call never returned.
            lines = self.path.read_bytes().split(b"\n")[:-1]
        except FileNotFoundError:
            return None
        if not lines:
            return None
        try:
            header = json.loads(lines[0])
            if header.pop("version") != _FORMAT_VERSION:
                raise ValueError("another format version")
            return Destination(**header), lines[1:]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            message = f"{self.path} is damaged, or was written by a newer release."
            raise DSHError("spool_unreadable", message) from error

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


class OpenSpoolFile(SpoolFile):
    def __init__(self, path: Path, destination: Destination) -> None:
        super().__init__(path)
        self._file = io.FileIO(str(path), "x", opener=_private)
        _lock(self._file)
        self._header = json.dumps({"version": _FORMAT_VERSION, **asdict(destination)}).encode() + b"\n"

    def write(self, line: bytes) -> None:
        """When this returns, the line is with the operating system, and outlives the process."""
        left = memoryview(self._header + line + b"\n")
        while left:
            left = left[os.write(self._file.fileno(), left) :]
        self._header = b""

    def close(self) -> None:
        self._file.close()


class Spool:
    def __init__(self, root: Path, base_url: str, destination: Destination) -> None:
        # Each server has a folder of its own, so that events never go to another.
        self._folder = root / f"py-{_tag(base_url)}"
        self._destination = destination
        self.session_tag = _tag(destination.session_id)
        self._prefix = f"{self.session_tag}-{time.time_ns():020}-{secrets.token_hex(4)}"
        self._numbers = itertools.count()

    def open(self) -> OpenSpoolFile:
        if not self._folder.is_dir():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The events are not masked yet, so an agent that commits its whole folder must not pick them up.
            (self._folder / ".gitignore").write_text("*\n")
        return OpenSpoolFile(
            self._folder / f"{self._prefix}-{next(self._numbers):09}.jsonl", self._destination
        )

    def leftovers(self) -> list[SpoolFile]:
        """The files that nobody writes to any more, each session's in order."""
        files = map(SpoolFile, sorted(self._folder.glob("*-*-*-*.jsonl")))
        return [file for file in files if file.is_finished()]

    def keep_refused(self, line: bytes) -> Path:
        path = self._folder / "refused.jsonl"
        with open(path, "ab", opener=_private) as file:
            file.write(line + b"\n")
        return path
