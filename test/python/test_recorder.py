"""The recorder against the server that TRAJECTORY_URL names."""

import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dsh


class RecorderTest(unittest.TestCase):
    def setUp(self):
        self.client = dsh.DSHClient()
        self.name = self._testMethodName
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.spool = Path(folder.name)
        self.errors = []

    def recorder(self, name=None):
        return self.client.recorder(name or self.name, spool_dir=self.spool, on_error=self.errors.append)

    def stored(self, name=None):
        return [event.id for event in self.client.session(name or self.name).events("custom")]

    def run_agent(self, body, spool=None, **options):
        opening = "import dsh, os, sys\n"
        opening += "options = dict(spool_dir=sys.argv[2] or None, linger=60, exit_wait=60)\n"
        opening += "r = dsh.DSHClient().recorder(sys.argv[1], **options)\n"
        return subprocess.run(
            [sys.executable, "-B", "-c", opening + body, self.name, spool or ""],
            capture_output=True,
            timeout=100,
            **options,
        )

    def test_a_refused_event_is_reported_and_kept_and_stalls_nothing(self):
        with self.recorder() as recorder:
            recorder.record("custom", id="a")
            recorder.record("no.such.type", id="b")
            recorder.record("custom", {"other": 1}, id="a")
            recorder.record("custom", id="c")
            self.assertTrue(recorder.flush())
        self.assertEqual(self.stored(), ["a", "c"])
        self.assertEqual([error.code for error in self.errors], ["invalid_event", "event_id_conflict"])
        [kept] = self.spool.glob("*/*.jsonl")
        self.assertEqual(kept.read_text().splitlines(), [error.line for error in self.errors])

    def test_threads_keep_their_own_order(self):
        def record(thread):
            return [recorder.record("custom", id=f"{thread}-{n}") for n in range(400)]

        with self.recorder() as recorder, ThreadPoolExecutor(4) as pool:
            recorded = list(pool.map(record, "abcd"))
            self.assertTrue(recorder.flush())
        self.assertEqual([[id for id in self.stored() if id[0] == thread] for thread in "abcd"], recorded)

    def test_flushes_when_the_program_fails(self):
        self.assertEqual(self.run_agent("r.record('custom', id='last'); 1 / 0").returncode, 1)
        self.assertEqual(self.stored(), ["last"])

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_a_forked_child_records_too(self):
        self.run_agent(
            "r.record('custom', id='parent')\nif os.fork(): os.wait()\nelse: r.record('custom', id='child')",
            self.spool,
        )
        self.assertEqual(self.stored(), ["child", "parent"])

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_a_relative_spool_stays_put_after_a_change_of_folder_and_a_fork(self):
        elsewhere = self.spool / "elsewhere"
        elsewhere.mkdir()
        body = "os.chdir('elsewhere'); child = os.fork()\n"
        body += "if child: os.wait()\n"
        body += "r.record('custom', id='parent' if child else 'child'); os._exit(0)"
        self.run_agent(body, ".", cwd=self.spool)
        self.assertEqual(list(elsewhere.iterdir()), [])
        self.recorder().close()
        self.assertEqual(self.stored(), ["parent", "child"])

    def test_a_spool_may_be_named_from_the_home_folder_and_is_kept_out_of_git(self):
        home = {**os.environ, "HOME": str(self.spool), "USERPROFILE": str(self.spool)}
        self.run_agent("r.record('custom'); os._exit(0)", "~/kept", cwd=self.spool, env=home)
        [file] = self.spool.glob("kept/*/*.jsonl")
        self.assertEqual(file.with_name(".gitignore").read_text(), "*\n")

    def test_another_sessions_recorder_sends_what_a_crash_left(self):
        self.run_agent("r.record('custom', id='left'); os._exit(1)", self.spool)
        [file] = self.spool.glob("*/*.jsonl")
        self.assertEqual(file.stat().st_mode & 0o077, 0)
        file.write_bytes(file.read_bytes() + b'{"id":"torn","ty')
        damaged = file.with_name("0-0-0-0.jsonl")
        damaged.write_text("not a header\n")
        self.recorder("another").close()
        self.assertEqual((self.stored(), list(self.spool.glob("*/*.jsonl"))), (["left"], [damaged]))
        self.assertEqual([error.code for error in self.errors], ["spool_unreadable"])

    def test_a_file_that_is_being_written_is_left_to_its_writer(self):
        with self.client.recorder(self.name, spool_dir=self.spool, linger=60) as writer:
            writer.record("custom", id="a")
            self.recorder().close()
            writer.record("custom", id="b")
            writer.flush()
        self.assertEqual(self.stored(), ["a", "b"])

    def test_content_past_the_limit_is_masked_then_carried_whole(self):
        secret = "gh" + "p_" + "a1B2" * 9
        # The secret lies across the end of the first part.
        text = "漢" * 749_970 + f" {secret} " + '😀"\n' * 700_000
        with self.recorder() as recorder:
            recorder.record("tool.result", {"result": text, "status": "success"}, id="big")
            recorder.record("custom", id="next")
            self.assertTrue(recorder.flush(120))
        events = self.client.session(self.name).get_trajectory()
        self.assertEqual((events[1].data["status"], events[2].id), ("success", "big:part1"))
        _, whole, following = dsh.join_overflow(events)
        self.assertTrue(whole.data["result"] == text.replace(secret, "[REDACTED:github_token]"))
        self.assertEqual((following.id, self.errors), ("next", []))
        self.assertEqual(len(dsh.join_overflow(events[:3])), 3)
