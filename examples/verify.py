"""Verify a bundle or a pulled session offline, as docs/formats.md describes.

Usage: python3 verify.py FOLDER_OR_ZIP VERIFIER_KEY
Needs the package `cryptography`, for Ed25519.

It does not check what a bundle's cover sheet says: a false sheet that the service signed passes.
`trajectory verify` derives the sheet again and compares the two.
"""

from __future__ import annotations

import gzip
import json
import re
import sys
import zlib
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Files = dict[str, Callable[[], IO[bytes]]]
Leaf = dict[str, Any]

LEAF_VERSIONS = {"seal": 1, "purge": 1, "marker": 1, "erase": 2}
LEFT_BEHIND = r"(.*/)?(\.DS_Store|\.localized|Thumbs\.db|ehthumbs\.db|desktop\.ini|\.directory)"
HEADER = re.compile(
    rb'\{"seq":(\d+),"id":"[^"]+","type":"[^"]+","timestamp":\d+,"sessionId":"([^"]+)","receivedAt":\d+,'
    rb'(?:"erased":\{"sha256":"([0-9a-f]{64})")?'
)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def require_known(what: str, is_known: bool) -> None:
    require(is_known, f"{what} is of an unknown format, and needs a newer release of this script")


def read_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def open_files(path: Path) -> Files:
    if path.is_dir():
        require(not any(file.is_symlink() for file in path.rglob("*")), "the folder holds a symbolic link")
        found = (file for file in path.rglob("*") if not file.is_dir())
        return {file.relative_to(path).as_posix(): partial(read_file, file) for file in found}
    archive = ZipFile(path)
    for entry in archive.infolist():
        require(not re.search(r"^/|^\w:|(^|/)\.\.(/|$)", entry.filename), "a path leaves the zip")
        require(entry.external_attr >> 28 in (0, 0o04, 0o10), "the zip holds a link or a device")
    names = [name for name in archive.namelist() if not name.endswith("/")]
    require(len(names) == len(set(names)), "the zip holds a file twice")
    tops = {name[: name.find("/") + 1] for name in names} - {"__MACOSX/"}
    top = tops.pop() if len(tops) == 1 else ""
    inside = (name for name in names if name != f"__MACOSX/._{top[:-1]}")
    return {name.replace(top, "", 1): partial(archive.open, name) for name in inside}


def require_nothing_added(files: Files, own: set[str]) -> None:
    """Besides the download's own files, only what a file manager leaves may be there."""
    known = own | {name for name in files if re.fullmatch(LEFT_BEHIND, name)}
    described = known | {name.rpartition("/")[0] for name in known}
    for name in sorted(files.keys() - known):
        # macOS keeps the attributes of NAME in ._NAME.
        subject, is_attributes = re.subn(r"(^|/)\._(?=[^/]+$)", r"\1", name.removeprefix("__MACOSX/"))
        require(is_attributes and subject in described, f"{name} was added")


def lines_of(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    with file:
        yield from (line.removesuffix(b"\n") for line in file if line != b"\n")


def open_note(note: str, verifier_key: str) -> list[str]:
    """The lines of a note that the key signed."""
    origin, _, encoded = verifier_key.split("+", 2)
    key = b64decode(encoded)
    key_id = sha256(origin.encode() + b"\n" + key).digest()[:4]
    text, _, lines = note.partition("\n\n")
    stamps = [b64decode(s.split()[2]) for s in lines.split("\n") if s.startswith(f"\u2014 {origin} ")]
    signature = next((stamp[4:] for stamp in stamps if stamp[:4] == key_id), b"")
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature, f"{text}\n".encode())
    return text.split("\n")


def open_checkpoint(note: str, verifier_key: str) -> tuple[int, bytes]:
    name, size, root = [*open_note(note, verifier_key), "", ""][:3]
    require(name == verifier_key.split("+")[0], "the checkpoint is of another ledger")
    require_known("the checkpoint", size.isdecimal() and len(root) == 44)
    return int(size), b64decode(root)


def read_leaf(text: bytes) -> Leaf:
    leaf = json.loads(text)
    require_known("a leaf", leaf["v"] == LEAF_VERSIONS.get(leaf["type"]))
    return {**leaf, "hash": sha256(b"\x00" + text).digest()}


def join(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def split(size: int) -> int:
    return 1 << ((size - 1).bit_length() - 1)


def inclusion_root(leaf: Leaf, index: int, size: int, proof: list[str]) -> bytes:
    require(0 <= index < size and (size == 1) == (not proof), "an inclusion proof does not fit")
    if size == 1:
        return bytes(leaf["hash"])
    k, sibling = split(size), b64decode(proof[-1])
    if index < k:
        return join(inclusion_root(leaf, index, k, proof[:-1]), sibling)
    return join(sibling, inclusion_root(leaf, index - k, size - k, proof[:-1]))


def range_root(leaves: list[Leaf], proof: dict[str, Any], size: int) -> bytes:
    start, end = proof["start"], proof["start"] + len(leaves)
    left, right = list(proof["left"]), list(proof["right"])

    def node(low: int, width: int) -> bytes:
        if width & (width - 1) == 0 and (low + width <= start or low >= end):
            return b64decode((left if low < start else right).pop(0))
        if width == 1:
            return bytes(leaves[low - start]["hash"])
        return join(node(low, split(width)), node(low + split(width), width - split(width)))

    require(0 <= start < end <= size, "the range proof does not fit")
    root = node(0, size)
    require(not left and not right, "the range proof does not fit")
    return root


def require_linked(leaves: list[Leaf]) -> None:
    last: dict[str, Leaf] = {}
    for leaf in leaves:
        if before := last.get(leaf["sessionId"]):
            follows = leaf["previous"] == before["hash"].hex() and leaf["from"] == before["to"]
            require(
                follows and before["type"] != "purge", f"the leaves of {leaf['sessionId']} are not linked"
            )
        last[leaf["sessionId"]] = leaf


class Chains:
    """Hashes records, and lets through only the stubs that one of the proven `leaves` orders."""

    def __init__(self, leaves: list[Leaf]) -> None:
        self.erasures = [leaf for leaf in leaves if leaf["type"] == "erase"]
        self.stubs = {
            (leaf["sessionId"], r["seq"], r["stub"]) for leaf in self.erasures for r in leaf["records"]
        }
        self.whole = self.erased = 0

    def digest(self, session: str, seq: int, record: bytes) -> bytes:
        require_known("a record", not record.startswith(b'{"v":'))
        digest, header = sha256(record).digest(), HEADER.match(record)
        if not header or not header[3]:
            self.whole += 1
            return digest
        problem = (
            f"event {seq} of {session} is a stub that no leaf orders (or none yet, if it was just erased)"
        )
        require((session, seq, digest.hex()) in self.stubs, problem)
        self.erased += 1
        return bytes.fromhex(header[3].decode())

    def follow(
        self, session: str, start: dict[str, Any], to: dict[str, Any], records: Iterator[bytes]
    ) -> None:
        head, first = bytes.fromhex(start["hash"]), start["seq"] + 1
        for seq, record in enumerate(islice(records, to["seq"] - start["seq"]), first):
            head = sha256(head + self.digest(session, seq, record)).digest()
        require(head.hex() == to["hash"], f"events {first} to {to['seq']} are not those sealed in {session}")

    def describe(self) -> str:
        return "".join(
            f"\nErased: session {leaf['sessionId']}, events {[record['seq'] for record in leaf['records']]}, "
            f"by {leaf['actor']!r}, because {leaf['reason']!r}"
            for leaf in self.erasures
        )


def verify_session(files: Files, verifier_key: str) -> str:
    metadata = json.load(files["metadata.json"]())
    require_known("metadata.json", metadata["version"] == 1)
    listed = [f"snapshots/{seq:012}.json" for seq in metadata.get("snapshotSeqs", [])]
    if "snapshotSeqs" not in metadata:
        listed = [name for name in files if re.fullmatch(r"snapshots/\d{12}\.json", name)]
    require_nothing_added(files, {"events.log", "metadata.json", *listed})
    proof, records = metadata["proof"], lines_of(files["events.log"]())
    leaves = [read_leaf(text.encode()) for text in proof["leaves"]]
    if not leaves:
        raise ValueError(f"nothing is proven: all {sum(1 for _ in records)} events are unsealed")
    size, root = open_checkpoint(proof["checkpoint"], verifier_key)
    last, session = leaves[-1], leaves[-1]["sessionId"]
    included = inclusion_root(last, proof["index"], size, proof["inclusion"]) == root
    require(included, "the session's last leaf is not in the ledger")
    require(all(leaf["sessionId"] == session for leaf in leaves), "a leaf is of another session")
    require_linked(leaves)

    chains = Chains(leaves)
    chains.follow(session, {"seq": 0, "hash": "00" * 32}, last["to"], records)
    verified = chains.whole
    for seq, record in enumerate(records, last["to"]["seq"] + 1):
        chains.digest(session, seq, record)
    unsealed = chains.whole - verified
    return f"OK: session {session}, {verified} events verified, {unsealed} unsealed{chains.describe()}"


def open_manifest(files: Files, verifier_key: str) -> dict[str, Any]:
    text = files["manifest.json"]().read()
    manifest: dict[str, Any] = json.loads(text)
    require_known("manifest.json", manifest["version"] == 1)
    expected = ["trajectory export manifest v1", verifier_key.split("+")[0], sha256(text).hexdigest()]
    require(
        open_note(files["manifest.sig"]().read().decode(), verifier_key) == expected,
        "manifest.json was changed",
    )
    for listed in manifest["files"]:
        digest = sha256()
        with files[listed["path"]]() as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
        require(digest.hexdigest() == listed["sha256"], f"{listed['path']} was changed")
    require_nothing_added(
        files, {"manifest.json", "manifest.sig", *(file["path"] for file in manifest["files"])}
    )
    return manifest


def verify_bundle(files: Files, verifier_key: str) -> str:
    manifest = open_manifest(files, verifier_key)
    require(manifest["format"] == "bundle", "this export is not a bundle")
    require(not manifest.get("unsealable", {}).get("count"), "the service could not seal some sessions")
    size, root = open_checkpoint(files["checkpoint"]().read().decode(), verifier_key)
    proof = json.load(files["ledger/proof.json"]())
    require_known("ledger/proof.json", proof["version"] == 1)
    leaves = [read_leaf(line) for line in lines_of(files["ledger/leaves.ndjson"]())]
    require(range_root(leaves, proof, size) == root, "the leaves are not a range of the ledger")
    start, end, times = (
        manifest["sealed"]["from"],
        manifest["sealed"]["to"],
        [leaf["time"] for leaf in leaves],
    )
    require(times == sorted(times), "a leaf is older than the one before it")
    require((proof["start"] == 0 or times[0] < start) and times[-1] >= end, "an end of the period is missing")
    leaves = [leaf for leaf in leaves if start <= leaf["time"] < end and leaf["type"] != "marker"]
    require_linked(leaves)
    for later in map(json.loads, lines_of(files["ledger/purges.ndjson"]())):
        leaf = read_leaf(later["leaf"].encode())
        included = inclusion_root(leaf, later["index"], size, later["proof"]) == root
        require(included and leaf["type"] in ("purge", "erase"), "a purge or an erasure is not in the ledger")
        leaves.append(leaf)

    purged = {leaf["sessionId"] for leaf in leaves if leaf["type"] == "purge"}
    parts = sorted(name for name in files if re.fullmatch(r"records/\d{12}-\d{12}\.jsonl\.gz", name))
    records = (line for name in parts for line in lines_of(gzip.GzipFile(fileobj=files[name]())))
    chains, first = Chains(leaves), next(records, b"")
    for leaf in (leaf for leaf in leaves if leaf["type"] == "seal"):
        session, header = leaf["sessionId"], HEADER.match(first)
        is_there = header and (header[2].decode(), int(header[1])) == (session, leaf["from"]["seq"] + 1)
        if is_there or session not in purged:
            chains.follow(session, leaf["from"], leaf["to"], chain([first], records))
            first = next(records, b"")
    require(not first, "there are records that no leaf covers")
    purges = "".join(f"\nPurged: session {session}" for session in sorted(purged))
    return (
        f"OK: {chains.whole} events verified, {chains.erased} erased, sealed from {start} until {end}"
        f"{chains.describe()}{purges}"
        "\nNot checked: what cover.html says. A false sheet passes here if the service signed it."
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        download = open_files(Path(sys.argv[1]))
        print((verify_session if "events.log" in download else verify_bundle)(download, sys.argv[2].strip()))
    except InvalidSignature:
        sys.exit("FAILED: the checkpoint or the manifest is not signed with this key")
    except KeyError as error:
        sys.exit(f"FAILED: {error} is missing")
    except (OSError, EOFError, ValueError, LookupError, TypeError, BadZipFile, zlib.error) as error:
        sys.exit(f"FAILED: {error}")
