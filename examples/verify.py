"""Verify a pulled session offline, as docs/formats.md describes. Needs the package `cryptography`.

Usage: python3 verify.py FOLDER VERIFIER_KEY
"""

import json
import re
import sys
from base64 import b64decode
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def require_known(what: str, version: int) -> None:
    require(version <= 1, f"{what} has format version {version}, and needs a newer release of this script")


def require_nothing_added(folder: Path, snapshot_seqs: list[int] | None) -> None:
    """Besides the pull's own files, only what a file manager leaves may be there."""
    seqs = r"\d{12}" if snapshot_seqs is None else "|".join(f"{seq:012}" for seq in snapshot_seqs) or "(?!)"
    own = rf"events\.log|metadata\.json|snapshots(/({seqs})\.json)?"
    left = r"(.*/)?(\.DS_Store|\.localized|Thumbs\.db|ehthumbs\.db|desktop\.ini|\.directory)"
    for file in sorted(path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink()):
        name = file.relative_to(folder).as_posix()
        # On some disks, macOS keeps the attributes of NAME in ._NAME.
        described = re.sub(r"(^|/)\._(?=[^/]+$)", r"\1", name)
        require(bool(re.fullmatch(f"{own}|{left}", described)), f"{name} was added to the folder")


def open_checkpoint(note: str, verifier_key: str) -> tuple[int, bytes]:
    """The size and root of a checkpoint that the key signed."""
    origin, _, encoded = verifier_key.split("+", 2)
    key = b64decode(encoded)
    key_id = sha256(origin.encode() + b"\n" + key).digest()[:4]
    text, _, lines = note.partition("\n\n")
    stamps = [b64decode(s.split()[2]) for s in lines.split("\n") if s.startswith(f"\u2014 {origin} ")]
    signature = next((stamp[4:] for stamp in stamps if stamp[:4] == key_id), b"")
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature, f"{text}\n".encode())
    name, size, root = f"{text}\n\n".split("\n")[:3]
    require(name == origin, "the checkpoint is of another ledger")
    known = size.isdecimal() and len(root) == 44
    require(known, "the checkpoint is of an unknown format, and needs a newer release of this script")
    return int(size), b64decode(root)


def root_of(leaf: str, index: int, size: int, proof: list[bytes]) -> bytes:
    """The root that a leaf and its inclusion proof give."""
    require(0 <= index < size and (size == 1) == (not proof), "the inclusion proof does not fit")
    if size == 1:
        return sha256(b"\x00" + leaf.encode()).digest()
    k = 1 << ((size - 1).bit_length() - 1)
    if index < k:
        return sha256(b"\x01" + root_of(leaf, index, k, proof[:-1]) + proof[-1]).digest()
    return sha256(b"\x01" + proof[-1] + root_of(leaf, index - k, size - k, proof[:-1])).digest()


def verify(folder: Path, verifier_key: str) -> str:
    metadata = json.loads((folder / "metadata.json").read_bytes())
    require_known("metadata.json", metadata["version"])
    require_nothing_added(folder, metadata.get("snapshotSeqs"))
    proof = metadata["proof"]
    records = (folder / "events.log").read_bytes().removesuffix(b"\n").split(b"\n")
    require(bool(proof["leaves"]), f"nothing is proven: all {len(records)} events are unsealed")

    leaf = json.loads(proof["leaves"][-1])
    require_known("the leaf", leaf["v"])
    require(leaf["type"] in ("seal", "purge"), "the leaf's type needs a newer release of this script")
    for record in records:
        if version := re.match(rb'\{"v":(\d+),', record):
            require_known("a record", int(version[1]))

    size, root = open_checkpoint(proof["checkpoint"], verifier_key)
    path = [b64decode(node) for node in proof["inclusion"]]
    included = root_of(proof["leaves"][-1], proof["index"], size, path) == root
    require(included, "the session's last leaf is not in the ledger")

    sealed, head = leaf["to"]["seq"], bytes(32)
    for record in records[:sealed]:
        head = sha256(head + sha256(record).digest()).digest()
    require(head.hex() == leaf["to"]["hash"], f"events 1 to {sealed} are not those that were sealed")
    unsealed = len(records) - sealed
    return f"OK: session {leaf['sessionId']}, {sealed} events verified, {unsealed} unsealed"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        print(verify(Path(sys.argv[1]), sys.argv[2].strip()))
    except InvalidSignature:
        sys.exit("FAILED: the checkpoint is not signed with this key")
    except (OSError, ValueError, LookupError, TypeError) as error:
        sys.exit(f"FAILED: {error}")
