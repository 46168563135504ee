"""The SDK against the server that TRAJECTORY_URL names. With auth, REVIEWER_KEY is a second person's."""

import csv
import io
import json
import os
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import dsh

START = 1_772_359_200_000
EDIT = {"tool": "file_edit", "params": {"action": "edit", "path": "src/date.ts"}}
STORY = [
    ("session.created", {"title": "Dates"}),
    ("user.message", {"content": "整理日期函数 a&b=c+d%"}),
    ("tool.call", {"tool": "search", "params": {"pattern": "src/*"}}),
    ("tool.result", {"toolCallId": "e3", "status": "success", "result": ["src/date.ts"]}),
    ("tool.approval.requested", EDIT),
    ("tool.approval.resolved", {"approvalId": "e5", "decision": "allowed", "decidedBy": "user"}),
    ("tool.call", EDIT),
    ("tool.result", {"toolCallId": "e7", "status": "success"}),
    ("agent.message", {"content": "Done."}),
]


def ids(events):
    return [event.id for event in events]


class SessionTest(unittest.TestCase):
    def setUp(self):
        self.client = dsh.DSHClient(base_url=os.environ["TRAJECTORY_URL"])
        events = [
            {"id": f"e{n}", "type": type, "timestamp": START + n * 1000, "data": data}
            for n, (type, data) in enumerate(STORY, 1)
        ]
        self.client.session(self._testMethodName).append(events)
        self.session = self.client.get_session(self._testMethodName)
        self.reviewer = dsh.DSHClient(api_key=os.environ.get("REVIEWER_KEY")).session(self.session.id)
        self.pool = ThreadPoolExecutor()
        self.addCleanup(self.pool.shutdown)

    def test_lists_and_filters_events(self):
        events = self.session.get_trajectory()
        self.assertEqual([(event.type, event.data) for event in events], STORY)
        self.assertEqual(events[-1].timestamp - events[0].timestamp, 8000)
        calls = self.session.get_trajectory(event_type="tool.call")
        self.assertEqual([event.data["tool"] for event in calls], ["search", "file_edit"])
        self.assertEqual(ids(self.session.get_trajectory(["user.message", "agent.message"])), ["e2", "e9"])
        self.assertEqual(ids(self.session.get_trajectory(q="a&b=c+d%")), ["e2"])
        self.assertEqual(ids(self.session.events(order="desc", before=9, limit=2)), ["e8", "e7"])

    def test_reads_past_one_page(self):
        self.session.append({"type": "custom"} for _ in range(1000))
        self.assertEqual([event.seq for event in self.session.events()], list(range(1, 1010)))
        self.assertEqual([event.seq for event in self.session.follow(wait=0)], list(range(1, 1010)))

    def test_creates_and_lists_sessions(self):
        made = self.client.create_session(title="Łódź", config={"model": "m"})
        self.assertEqual(
            (made.title, made.parent_id, made.info["owner"]), ("Łódź", None, self.client.me()["actor"])
        )
        self.assertEqual(made.get_state()["config"], {"model": "m"})
        self.assertIn(made.id, ids(self.client.list_sessions(sort="created")))

    def test_searches_every_session(self):
        heard = []
        found = self.client.search(path="src/*.ts", outcome="success", to="2027", on_progress=heard.append)
        mine = [hit for hit in found if hit["sessionId"] == self.session.id]
        self.assertEqual([(hit["eventId"], hit["excerpt"]) for hit in mine], [("e7", "src/date.ts")])
        self.assertEqual(heard[-1]["unreadable"], [])
        newest = self.client.search("A&B=C+D%", event_type=["user.message"], limit=1)
        self.assertEqual([(hit["sessionId"], hit["seq"]) for hit in newest], [(self.session.id, 2)])

    def test_a_fork_goes_its_own_way(self):
        forked = self.session.fork(after_event="e3")
        self.assertEqual(forked.parent_id, self.session.id)
        sent = forked.send("Try another way")
        self.assertEqual((sent.type, sent.data["content"]), ("user.message", "Try another way"))
        self.assertEqual([event.inherited for event in forked.get_trajectory()], [True] * 3 + [False] * 2)
        self.assertEqual(len(self.session.get_trajectory()), len(STORY))
        self.assertEqual([self.session.get_report()["tool_calls"], forked.get_report()["tool_calls"]], [2, 0])
        self.assertEqual(
            [message["role"] for message in forked.get_context()["messages"]],
            ["user", "assistant", "tool", "user"],
        )
        self.assertEqual(len(forked.get_context("anthropic", at="e2")["messages"]), 1)

    def test_send_waits_for_the_agent_that_follows(self):
        def agent():
            heard = next(self.session.follow("user.message", after=len(STORY), wait=60))
            self.session.append({"type": "agent.message", "data": {"content": heard.data["content"].upper()}})

        self.pool.submit(agent)
        self.assertEqual(self.session.send("again", wait=60).data["content"], "AGAIN")
        self.assertRaises(TimeoutError, self.session.send, "anyone?", wait=0.2)

    def test_a_restore_marks_and_deletes_nothing(self):
        self.session.restore(to_event="e5")
        events = self.session.get_trajectory()
        self.assertEqual(ids(event for event in events if event.restored_away), ["e6", "e7", "e8", "e9"])
        self.assertEqual(self.session.get_trajectory(view="active"), events[:5] + events[-1:])
        self.assertEqual([request["id"] for request in self.session.get_state()["pendingApprovals"]], ["e5"])
        self.assertEqual(self.session.get_state(at="e9")["pendingApprovals"], [])

    def test_only_a_verified_decision_ends_a_wait(self):
        with self.assertRaises(dsh.WaitTimeout) as waited:
            self.session.request_approval("bash", {"command": "make"}, risk_level="high", wait=0)
        request_id = waited.exception.event_id
        self.session.append(
            {"type": "tool.approval.resolved", "data": {"approvalId": request_id, "decision": "allowed"}}
        )
        self.assertRaises(dsh.WaitTimeout, self.session.wait_for_decision, request_id, wait=0)
        verdict = self.pool.submit(self.session.wait_for_decision, request_id, wait=60)
        self.reviewer.decide(request_id, "denied", reason="not now")
        self.assertFalse(verdict.result())
        person = "key:reviewer" if os.environ.get("REVIEWER_KEY") else "local"
        self.assertEqual((verdict.result().decided_by, verdict.result().reason), (person, "not now"))

    def test_lists_the_approvals_of_one_project(self):
        self.session.append({"id": "waits", "type": "tool.approval.requested", "data": EDIT})
        # A list may lag behind the log.
        deadline = time.monotonic() + 60
        while "waits" not in [request["id"] for request in self.client.list_approvals(project="default")]:
            self.assertLess(time.monotonic(), deadline)
        self.assertEqual(list(self.client.list_approvals(project="another")), [])

    def test_a_recorder_asks_in_order(self):
        with self.client.recorder(self.session.id) as recorder:
            call = recorder.record("tool.call", EDIT)
            verdict = self.pool.submit(recorder.request_approval, **EDIT, tool_call_id=call, wait=60)
            request = next(self.reviewer.follow("tool.approval.requested", after=len(STORY), wait=60))
            self.reviewer.decide(request.id, "allowed")
            self.assertTrue(verdict.result())
        self.assertEqual(self.session.get_event(call).seq, request.seq - 1)

    def test_the_report_agrees_with_one_made_from_the_events(self):
        types = [event.type for event in self.session.get_trajectory()]
        expected = {
            "session_id": self.session.id,
            "duration": 8000,
            "tool_calls": types.count("tool.call"),
            "approvals_requested": types.count("tool.approval.requested"),
            "approvals_denied": 0,
            "files_modified": ["src/date.ts"],
            "errors": types.count("error.occurred"),
        }
        report = json.loads(json.dumps(self.session.get_report()))
        self.assertEqual({name: report[name] for name in expected}, expected)

    def test_exports(self):
        dicts = [event.to_dict() for event in self.session.get_trajectory()]
        self.assertEqual(json.loads(b"".join(self.session.export("json", store=True))), dicts)
        rows = csv.DictReader(io.StringIO(b"".join(self.session.export("csv")).decode("utf-8-sig")))
        self.assertEqual([json.loads(row["data"]) for row in rows], [data for _, data in STORY])
        with tempfile.TemporaryDirectory() as folder:
            self.session.export_to(f"{folder}/s.md", "markdown")
            with open(f"{folder}/s.md", encoding="utf-8") as file:
                self.assertEqual(file.readline(), f"# Session: {self.session.id}\n")
        self.assertIsInstance(self.session.get_snapshots(), list)

    def test_odd_values_are_stored(self):
        deep = []
        for _ in range(500):
            deep = [deep]
        data = {"nan": float("nan"), "big": 2**64 + 1, "text": "x\udcb2\x00", "deep": deep}
        when = datetime(2026, 3, 1, 10, tzinfo=timezone.utc)
        self.session.append({"id": "odd", "type": "custom", "timestamp": when, "data": data})
        event = self.session.get_event("odd")
        self.assertEqual(
            (event.timestamp, {**event.to_dict()["data"], "deep": 0}),
            (START, {**data, "nan": "NaN", "deep": 0}),
        )

    def test_refusals_carry_their_code(self):
        attempts = {
            "session_not_found": lambda: self.client.get_session("missing"),
            "event_not_found": lambda: self.session.fork(after_event="missing"),
            "unexpected_seq": lambda: self.session.append({"type": "custom"}, expected_seq=1),
        }
        if os.environ.get("REVIEWER_KEY"):
            attempts["unauthenticated"] = dsh.DSHClient(api_key="").me
            attempts["own_request"] = lambda: self.session.decide("e5", "allowed")
        for code, attempt in attempts.items():
            with self.assertRaises(dsh.ApiError) as raised:
                attempt()
            self.assertEqual(raised.exception.code, code)
