import copy
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import pickle
import unittest

import dsh


@dataclasses.dataclass
class Point:
    x: int


class Colour(enum.Enum):
    RED = "red"


class Broken:
    def __repr__(self):
        raise RuntimeError


class EncodingTest(unittest.TestCase):
    def test_values_that_json_lacks(self):
        loop = {}
        loop["self"] = loop
        shared = [1]
        cases = [
            ([float("nan"), float("-inf"), decimal.Decimal("NaN")], ["NaN", "-Infinity", "NaN"]),
            (datetime.datetime(2026, 3, 1, tzinfo=datetime.timezone.utc), "2026-03-01T00:00:00+00:00"),
            (b"\x00\xff", "AP8="),
            ({"b", "a"}, ["a", "b"]),
            (loop, {"self": "[Circular]"}),
            ((shared, shared), [[1], [1]]),
            ({1: True, None: 2, (1, 2): 3}, {"1": True, "null": 2, "[1,2]": 3}),
            ([Point(1), Colour.RED, pathlib.PurePosixPath("a/b")], [{"x": 1}, "red", "a/b"]),
            (KeyError("k"), {"name": "KeyError", "message": "'k'"}),
            (Broken(), "[Unreadable Broken: RuntimeError]"),
            ("x\ud83d\x00", "x\ud83d\x00"),
        ]
        for value, expected in cases:
            with self.subTest(expected):
                self.assertEqual(json.loads(dsh.dumps(value).encode()), expected)

    def test_an_iterator_is_not_used_up(self):
        items = iter([1])
        dsh.dumps(items)
        self.assertEqual(list(items), [1])

    def test_depth_is_cut_to_what_the_server_takes(self):
        deep = []
        for _ in range(10_000):
            deep = [deep]
        self.assertEqual(dsh.dumps(deep), "[" * 199 + '"[Too deep]"' + "]" * 199)

    def test_numbers_keep_their_digits(self):
        for text in [
            "18446744073709551617",
            "0.1",
            "0.12345678901234567890123",
            "1e-400",
            "1e" + "9" * 30,
            "7" * 5000,
        ]:
            self.assertEqual(dsh.dumps(copy.deepcopy(dsh.loads(text))), text)
        self.assertEqual(dsh.dumps([10**5000, decimal.Decimal("1.10")]), f"[1{'0' * 5000},1.10]")

    def test_the_standard_library_writes_1e400_back_as_a_number(self):
        self.assertEqual(json.dumps(dsh.loads("[1e400,1E2]")), f"[1{'0' * 400}, 100.0]")

    def test_errors_cross_processes(self):
        error = pickle.loads(pickle.dumps(dsh.ApiError(409, {"code": "c", "detail": "d"})))
        self.assertEqual((error.status, error.code, str(error)), (409, "c", "d"))
        self.assertEqual(pickle.loads(pickle.dumps(dsh.WaitTimeout("late", "e"))).event_id, "e")
