"""Checks a pulled session with the standard library alone, following docs/formats.md.

Usage: python3 verify.py FOLDER VERIFIER_KEY
"""

import json
import sys
from base64 import b64decode
from hashlib import sha256, sha512
from pathlib import Path

# Ed25519 (RFC 8032), in affine coordinates: slow, but one signature is all there is to check.
P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
Point = tuple[int, int]


def require(holds: bool, problem: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {problem}")


def add(a: Point, b: Point) -> Point:
    t = D * a[0] * b[0] * a[1] * b[1]
    x, y = a[0] * b[1] + a[1] * b[0], a[0] * b[0] + a[1] * b[1]
    return x * pow(1 + t, -1, P) % P, y * pow(1 - t, -1, P) % P


def times(n: int, point: Point) -> Point:
    half = times(n // 2, add(point, point)) if n > 1 else (0, 1)
    return add(half, point) if n % 2 else half


def point(encoded: bytes) -> Point:
    sign, y = divmod(int.from_bytes(encoded, "little"), 2**255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    x = x if x * x % P == square else x * pow(2, (P - 1) // 4, P) % P
    require(y < P and x * x % P == square, "the signature is malformed")
    return (x if x % 2 == sign else P - x), y


def signed(public: bytes, text: bytes, signature: bytes) -> bool:
    r, s = signature[:32], int.from_bytes(signature[32:], "little")
    k = int.from_bytes(sha512(r + public + text).digest(), "little") % ORDER
    base = point(b"\x58" + b"\x66" * 31)
    return s < ORDER and times(s, base) == add(point(r), times(k, point(public)))


def open_checkpoint(note: str, key: str) -> tuple[int, bytes]:
    name, key_id, public = key.strip().split("+", 2)
    text, _, lines = note.rpartition("\n\n")
    found = [b64decode(line.split(" ")[2]) for line in lines.splitlines() if line.startswith(f"— {name} ")]
    ours = [one[4:] for one in found if one[:4].hex() == key_id]
    good = any(signed(b64decode(public)[1:], f"{text}\n".encode(), one) for one in ours)
    require(good and text.startswith(f"{name}\n"), "the checkpoint is not signed with this key")
    return int(text.split("\n")[1]), b64decode(text.split("\n")[2])


def root_from(node: bytes, index: int, size: int, path: list[bytes]) -> bytes:
    require(0 <= index < size and (size == 1) == (not path), "the proof does not fit the ledger")
    if size == 1:
        return node
    split = 1 << (size - 1).bit_length() - 1
    if index < split:
        return sha256(b"\x01" + root_from(node, index, split, path[:-1]) + path[-1]).digest()
    return sha256(b"\x01" + path[-1] + root_from(node, index - split, size - split, path[:-1])).digest()


def main(folder: Path, key: str) -> None:
    proof = json.loads((folder / "metadata.json").read_bytes())["proof"]
    require(bool(proof["leaves"]), "the session has no seal")
    size, root = open_checkpoint(proof["checkpoint"], key)
    node = sha256(b"\x00" + proof["leaves"][-1].encode()).digest()
    path = [b64decode(one) for one in proof["inclusion"]]
    require(root_from(node, proof["index"], size, path) == root, "the leaf is not in the ledger")
    leaf = json.loads(proof["leaves"][-1])
    require(leaf["v"] == 1 and leaf["type"] == "seal", "the leaf is not a seal of version 1")

    chain, count, sealed = bytes(32), 0, leaf["to"]["seq"]
    with (folder / "events.log").open("rb") as records:
        for count, record in enumerate(records, 1):
            if count <= sealed:
                chain = sha256(chain + sha256(record.removesuffix(b"\n")).digest()).digest()
    require(chain.hex() == leaf["to"]["hash"], f"events 1 to {sealed} are not those that were sealed")
    print(f"OK: session {leaf['sessionId']}, {sealed} events verified, {count - sealed} unsealed")


if __name__ == "__main__":
    require(len(sys.argv) == 3, "usage: verify.py FOLDER VERIFIER_KEY")
    main(Path(sys.argv[1]), sys.argv[2])
