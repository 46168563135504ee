import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import dsh

DROP = None


def receipts(request):
    """What a real server answers to an append or a restore."""
    body = gzip.decompress(request.body) if request.headers["Content-Encoding"] else request.body
    ids = re.findall(r'"id":"([^"]+)"', body.decode())
    events = [{"id": id, "seq": seq, "duplicate": False} for seq, id in enumerate(ids, 1)]
    return {"events": events, "head": {"seq": len(ids), "hash": ""}}


STORED = (200, {}, receipts)
NOT_STORED = [b"", b"<html>", {}, {"ok": True}, {"events": []}, {"events": [{"id": "other", "seq": 1}]}]


class ScriptedTest(unittest.TestCase):
    def serve(self, *answers):
        """A server on loopback that gives these (status, headers, body) in turn, and then the last again."""
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.at = time.monotonic()
                seen.append(self)
                answer = answers[min(len(seen), len(answers)) - 1]
                if answer is DROP:
                    return
                status, headers, body = answer
                body = body(self) if callable(body) else body
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}", seen


class TransportTest(ScriptedTest):
    def test_follows_slow_work_to_its_file_and_keeps_the_key_at_home(self):
        store, at_store = self.serve((200, {}, {"done": True}))
        running = (202, {"Location": "/v1/jobs/j/result", "Retry-After": "0"}, {})
        url, seen = self.serve(running, running, (303, {"Location": f"{store}/f?sig=1"}, {}))
        self.assertEqual(dsh.DSHClient(f"{url}/base/", "k").session("s").get_report(), {"done": True})
        self.assertEqual(
            [(each.path, each.headers["Authorization"]) for each in seen[1:]],
            [("/base/v1/jobs/j/result", "Bearer k")] * 2,
        )
        self.assertEqual((at_store[0].path, at_store[0].headers["Authorization"]), ("/f?sig=1", None))

    def test_loopback_goes_past_a_proxy(self):
        proxy, at_proxy = self.serve((500, {}, {}))
        url, _ = self.serve((200, {}, {"actor": "local"}))
        with mock.patch.dict(os.environ, http_proxy=proxy, no_proxy="", TRAJECTORY_URL=url):
            self.assertEqual((dsh.DSHClient().me(), at_proxy), ({"actor": "local"}, []))

    def test_an_append_is_repeated_with_the_same_ids_and_a_decision_is_not(self):
        url, seen = self.serve(DROP, STORED, DROP)
        session = dsh.DSHClient(url).session("s")
        session.append({"type": "custom"})
        self.assertIn(b'"id":"evt_', seen[0].body)
        self.assertEqual(seen[0].body, seen[1].body)
        self.assertRaises(dsh.ConnectionFailed, session.decide, "e", "allowed")
        self.assertEqual(len(seen), 3)

    def test_a_fork_is_repeated_with_the_same_key(self):
        url, seen = self.serve(DROP, DROP)
        self.assertRaises(dsh.ConnectionFailed, dsh.DSHClient(url, retries=1).session("s").fork, "e")
        self.assertIn(b'"idempotencyKey":"evt_', seen[0].body)
        self.assertEqual(seen[0].body, seen[1].body)

    def test_a_fork_goes_without_a_key_to_a_server_that_knows_none_and_is_not_repeated(self):
        refusal = (400, {}, {"detail": 'In the body, unknown field "idempotencyKey".'})
        url, seen = self.serve(refusal, (201, {}, {"id": "f", "head": {"seq": 2}}), refusal, DROP)
        session = dsh.DSHClient(url).session("s")
        self.assertEqual((session.fork("e").id, seen[1].body), ("f", b'{"afterEvent":"e"}'))
        self.assertRaises(dsh.ConnectionFailed, session.fork, "e")
        self.assertEqual(len(seen), 4)

    def test_a_restore_is_repeated_with_the_same_id(self):
        url, seen = self.serve(DROP, STORED)
        dsh.DSHClient(url).session("s").restore("e", expected_seq=4)
        self.assertIn(b'"expectedSeq":4', seen[0].body)
        self.assertIn(b'"id":"evt_', seen[0].body)
        self.assertEqual(seen[0].body, seen[1].body)

    def test_a_download_that_stops_short_leaves_no_file(self):
        url, _ = self.serve((200, {"Content-Length": 999}, []))
        with tempfile.TemporaryDirectory() as folder:
            self.assertRaises(dsh.ConnectionFailed, dsh.DSHClient(url).session("s").export_to, f"{folder}/a")
            self.assertEqual(os.listdir(folder), [])

    def test_pages_are_fetched_as_they_are_needed(self):
        url, seen = self.serve((200, {}, {"approvals": [1, 2], "nextCursor": "c"}))
        self.assertEqual(list(dsh.DSHClient(url).list_approvals(limit=3)), [1, 2, 1])
        self.assertEqual(
            [each.path for each in seen], ["/v1/approvals?limit=3", "/v1/approvals?limit=3&cursor=c"]
        )

    def test_an_incomplete_search_says_so_after_its_hits(self):
        first = {"hits": [], "nextCursor": "c", "progress": {}, "unreadable": [{"sessionId": "damaged"}]}
        last = {"hits": [{"seq": 1}], "nextCursor": None, "progress": {}, "unreadable": []}
        url, _ = self.serve((200, {}, first), (200, {}, last))
        hits = dsh.DSHClient(url).search("x")
        self.assertEqual(next(hits), {"seq": 1})
        with self.assertRaisesRegex(dsh.SearchIncomplete, "could not read damaged"):
            next(hits)

    def test_wrong_settings_are_named_without_the_secret(self):
        url, seen = self.serve((200, {}, {}))
        for code, attempt in [
            ("invalid_url", lambda: dsh.DSHClient("127.0.0.1:3080")),
            ("invalid_url", lambda: dsh.DSHClient("http://me:secret@127.0.0.1")),
            ("invalid_key", lambda: dsh.DSHClient(url, "secret\nŁódź").me()),
            ("invalid_id", lambda: dsh.DSHClient(url).get_session("..")),
            ("invalid_id", lambda: dsh.DSHClient(url).get_session("ci/run#7")),
        ]:
            with self.assertRaises(dsh.DSHError) as raised:
                attempt()
            self.assertEqual(raised.exception.code, code)
            self.assertNotIn("secret", str(raised.exception))
        self.assertEqual(seen, [])

    def test_an_empty_answer_to_a_read_is_an_error(self):
        with self.assertRaises(dsh.DSHError) as raised:
            dsh.DSHClient(self.serve((200, {}, b""))[0]).session("s").get_report()
        self.assertEqual(raised.exception.code, "unexpected_answer")

    def test_no_write_counts_without_its_own_acknowledgement(self):
        for body in NOT_STORED:
            client = dsh.DSHClient(self.serve((200, {}, body))[0], retries=0)
            session = client.session("s")
            writes = [
                (session.append, {"type": "custom"}),
                (session.send, "hello"),
                (session.restore, "e"),
                (session.fork, "e"),
                (client.create_session, "s"),
            ]
            # The server chooses the id of a decision, so any one receipt will do for it.
            if body != NOT_STORED[-1]:
                writes.append((session.decide, "e", "allowed"))
            for write in writes:
                with self.subTest(body=body, write=write[0].__name__):
                    self.assertRaises(dsh.Unacknowledged, *write)


class PollingTest(ScriptedTest):
    def polls(self, **options):
        """The times and paths of a follower's polls, on a clock that only its sleeps move."""
        now, times = [0.0], []

        def page(_):
            times.append(now[0])
            return {"events": [], "nextCursor": None, "head": {"seq": 1}}

        def sleep(seconds):
            now[0] += seconds or 25

        url, seen = self.serve((200, {}, page))
        with mock.patch("dsh.following.time", monotonic=lambda: now[0], sleep=sleep):
            self.assertEqual(list(dsh.DSHClient(url).session("s").follow(**options)), [])
        return times, [each.path for each in seen]

    def test_polls_briefly_backs_off_and_looks_at_the_deadline(self):
        times, paths = self.polls(wait=200)
        gaps = [(start, end - start) for start, end in zip(times, times[1:])]
        self.assertLess(max(gap for start, gap in gaps if start < 60), 2)
        self.assertTrue(all(8 < gap < 10 for start, gap in gaps[:-1] if start >= 60))
        self.assertAlmostEqual(times[-1], 200)
        self.assertFalse([path for path in paths if "wait=" in path])

    def test_long_polls_when_asked(self):
        self.assertIn("wait=25", self.polls(wait=50, long_poll=True)[1][0])


class RecorderFaultTest(ScriptedTest):
    def recorder(self, url, **options):
        self.errors = []
        recorder = dsh.DSHClient(url).recorder("s", on_error=self.errors.append, linger=60, **options)
        self.addCleanup(recorder.close, 0)
        return recorder

    def test_batches_compresses_and_obeys_retry_after(self):
        url, seen = self.serve((429, {"Retry-After": "1"}, {}), STORED)
        recorder = self.recorder(url)
        ids = [recorder.record("custom") for _ in range(50)]
        self.assertTrue(recorder.flush())
        self.assertEqual([json.loads(line)["id"] for line in gzip.decompress(seen[1].body).splitlines()], ids)
        self.assertEqual(seen[1].headers["Content-Type"], "application/octet-stream")
        self.assertGreaterEqual(seen[1].at - seen[0].at, 1)

    def test_events_recorded_during_a_request_linger_too(self):
        def record_meanwhile(request):
            recorder.record("custom")
            return receipts(request)

        url, seen = self.serve((200, {}, record_meanwhile), STORED)
        recorder = self.recorder(url)
        recorder.record("custom")
        self.assertTrue(recorder.flush())
        time.sleep(0.1)
        recorder.record("custom")
        self.assertTrue(recorder.flush())
        self.assertEqual([len(each.body.splitlines()) for each in seen], [1, 2])

    def test_sends_again_until_those_very_ids_are_acknowledged(self):
        for body in NOT_STORED:
            with self.subTest(body):
                url, seen = self.serve((200, {}, body), STORED)
                recorder = self.recorder(url)
                recorder.record("custom")
                self.assertTrue(recorder.flush())
                self.assertEqual([each.body for each in seen], [seen[0].body] * 2)
                self.assertEqual([error.code for error in self.errors], ["unacknowledged"])

    def test_an_ending_process_tries_again_within_its_deadline(self):
        program = "import dsh, sys; dsh.DSHClient(sys.argv[1]).recorder('s', exit_wait=3).record('custom')"
        for first in [(429, {}, {}), (503, {"Retry-After": "60"}, {}), (200, {}, b""), DROP]:
            with self.subTest(first):
                url, seen = self.serve(first, STORED)
                ended = subprocess.run([sys.executable, "-c", program, url], capture_output=True, check=True)
                self.assertEqual(len(seen), 2)
                self.assertNotIn(b"not delivered", ended.stderr)

    def test_a_refused_key_keeps_the_events_and_does_not_hold_the_agent(self):
        url, _ = self.serve((401, {}, {"code": "unauthenticated"}), STORED)
        recorder = self.recorder(url)
        recorder.record("custom")
        self.assertEqual([recorder.flush(None), recorder.flush(None)], [False, True])
        self.assertEqual([error.code for error in self.errors], ["unauthenticated"])

    def test_full_memory_leaves_one_note_of_the_gap(self):
        url, seen = self.serve(STORED)
        recorder = self.recorder(url, memory_bytes_max=200)
        for _ in range(5):
            recorder.record("custom")
        recorder.flush()
        events = [json.loads(line) for each in seen for line in each.body.splitlines()]
        self.assertEqual([event.get("data", {}).get("count") for event in events], [None, None, 3])
        self.assertEqual([error.code for error in self.errors], ["events_dropped"])

    def test_a_spool_that_cannot_be_written_falls_back_to_memory(self):
        url, seen = self.serve(STORED)
        recorder = self.recorder(url, spool_dir=f"{__file__}/spool")
        event_id = recorder.record("custom")
        self.assertTrue(recorder.flush())
        self.assertIn(event_id.encode(), seen[0].body)
        self.assertIn("spool_failed", [error.code for error in self.errors])

    def test_closing_says_what_becomes_of_undelivered_events(self):
        url, _ = self.serve((401, {}, {}))
        with tempfile.TemporaryDirectory() as folder:
            for spool_dir, fate in [
                (None, "A spool_dir would keep them"),
                (folder, "The next recorder with this spool_dir sends them"),
                (f"{__file__}/spool", "could not be written to the spool are lost"),
            ]:
                with self.subTest(fate):
                    recorder = self.recorder(url, spool_dir=spool_dir)
                    recorder.record("custom")
                    self.assertEqual([recorder.close(None), recorder.close(None)], [False, False])
                    [said] = [str(error) for error in self.errors if error.code == "undelivered"]
                    self.assertIn(fate, said)

    def test_nothing_raises_into_the_agent(self):
        url, _ = self.serve(DROP)
        heard = []

        def handler(error):
            heard.append(error.code)
            raise error

        recorder = dsh.DSHClient(url).recorder("s", on_error=handler, linger=60)
        recorder.record(object(), 7, timestamp=object())
        self.assertFalse(recorder.close(0))
        recorder.record("custom")
        self.assertLessEqual({"undelivered", "recorder_closed"}, set(heard))
