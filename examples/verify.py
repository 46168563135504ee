"""Verify a pulled session offline, as docs/formats.md describes. Standard library only.

Usage: python3 verify.py FOLDER VERIFIER_KEY
"""

import json
import sys
from base64 import b64decode
from hashlib import sha256, sha512
from pathlib import Path

# Ed25519 (RFC 8032) in plain integers. Slow, but it checks one signature and holds no secret.
P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
Point = tuple[int, int]


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def add(a: Point, b: Point) -> Point:
    t = D * a[0] * b[0] * a[1] * b[1]
    x = (a[0] * b[1] + a[1] * b[0]) * pow(1 + t, -1, P)
    y = (a[1] * b[1] + a[0] * b[0]) * pow(1 - t, -1, P)
    return x % P, y % P


def multiply(n: int, point: Point) -> Point:
    if n == 0:
        return 0, 1
    even = multiply(n // 2, add(point, point))
    return add(even, point) if n % 2 else even


def decode_point(data: bytes) -> Point:
    odd, y = divmod(int.from_bytes(data, "little"), 2**255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * pow(2, (P - 1) // 4, P) % P
    require(y < P and x * x % P == square and (x, odd) != (0, 1), "the signature is not valid")
    return (x if x % 2 == odd else P - x), y


def signed(public: bytes, message: bytes, signature: bytes) -> bool:
    base = decode_point((4 * pow(5, -1, P) % P).to_bytes(32, "little"))
    r, s = signature[:32], int.from_bytes(signature[32:], "little")
    k = int.from_bytes(sha512(r + public + message).digest(), "little") % ORDER
    expected = add(decode_point(r), multiply(k, decode_point(public)))
    return len(signature) == 64 and s < ORDER and multiply(s, base) == expected


def open_checkpoint(note: str, verifier_key: str) -> tuple[int, bytes]:
    """The size and root of a checkpoint that the key signed."""
    origin, _, encoded = verifier_key.split("+", 2)
    key = b64decode(encoded)
    key_id = sha256(origin.encode() + b"\n" + key).digest()[:4]
    text, _, signatures = note.partition("\n\n")
    prefix = f"\u2014 {origin} "
    stamps = [b64decode(s[len(prefix) :]) for s in signatures.split("\n") if s.startswith(prefix)]
    valid = any(s[:4] == key_id and signed(key[1:], f"{text}\n".encode(), s[4:]) for s in stamps)
    require(valid, "the checkpoint is not signed with this key")
    name, size, root = text.split("\n")[:3]
    require(name == origin, "the checkpoint is of another ledger")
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
    require(metadata["version"] == 1, "metadata.json is of an unknown version")
    proof = metadata["proof"]
    records = (folder / "events.log").read_bytes().removesuffix(b"\n").split(b"\n")
    require(bool(proof["leaves"]), f"nothing is proven: all {len(records)} events are unsealed")

    size, root = open_checkpoint(proof["checkpoint"], verifier_key)
    path = [b64decode(node) for node in proof["inclusion"]]
    included = root_of(proof["leaves"][-1], proof["index"], size, path) == root
    require(included, "the session's last leaf is not in the ledger")

    leaf = json.loads(proof["leaves"][-1])
    require(leaf["v"] == 1, "the leaf is of an unknown version")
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
    except (OSError, ValueError, LookupError, TypeError) as error:
        sys.exit(f"FAILED: {error}")
