"""Tests of the benchmark, with the debug build and the real CBMC."""

import contextlib
import http.server
import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from typing import Any
from unittest import mock
from xml.etree import ElementTree

from benchexec.tools.template import BaseTool2

from . import lines, svcomp
from .benchexec_tool import Tool
from .measure import Budget, OutOfBudget, descendants
from .tasks import Task

DEBUG_BUILD = str(Path(__file__).parent.parent / "target/debug/disprove")

PROGRAM = """#include <assert.h>
void reach_error(void) { assert(0); }
unsigned __VERIFIER_nondet_uint(void);
int main(void) {
    unsigned n = __VERIFIER_nondet_uint() %% 8;
    for (int i = 0; i < 3; i++) n++;
    if (n == %d) reach_error();
}
"""

SIGN = """int sign(int n) {
    if (n < 0)
        return -1;
    return n > 0;
}
"""

SIGN_HARNESS = """int sign(int n);
int LLVMFuzzerTestOneInput(const unsigned char *bytes, unsigned long size) { return !!sign(size) * 0; }
"""


class AlwaysUnsafe(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "SAFE? No.\nUNSAFE"}}]}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Benchmark(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, number in [("faulty", 7), ("safe", 11)]:
            folder = self.folder / "tasks" / name
            folder.mkdir(parents=True)
            (folder / "code.c").write_text(PROGRAM % number)
            Task(name, folder / "code.c", name == "safe", "ILP32").copy_to(folder)
            answer = f", expected_verdict: {str(name == 'safe').lower()}}}]"
            (folder / "task.yml").write_text((folder / "task.yml").read_text().replace("}]", answer))

    def run_benchmark(self, contenders: str) -> str:
        words = [str(self.folder / "tasks"), "--contenders", contenders, "--timeout", "120"]
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.redirect_stderr(io.StringIO()):
            svcomp.main([*words, "--output", str(self.folder), "--disprove", DEBUG_BUILD])
        return text.getvalue()

    def test_contenders_are_scored_and_a_run_resumes(self) -> None:
        self.run_benchmark("cbmc")
        text = self.run_benchmark("disprove,cbmc,cbmc-plain")
        for name in ["disprove", "cbmc", "cbmc-plain"]:
            self.assertIn(f"| {name} | 2 | 1 | 1 | 0 | 0 |", text)
        self.assertEqual(len((self.folder / "results.jsonl").read_text().splitlines()), 6)
        self.assertEqual(len(ElementTree.parse(self.folder / "cactus.svg").findall("{*}polyline")), 3)

    def test_a_wrong_verdict_of_the_model_is_counted(self) -> None:
        with http.server.HTTPServer(("127.0.0.1", 0), AlwaysUnsafe) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            model = {"DISPROVE_BASE_URL": f"http://127.0.0.1:{server.server_port}", "DISPROVE_MODEL": "mock"}
            with mock.patch.dict(os.environ, model | {"DISPROVE_API_KEY": "", "no_proxy": "*"}):
                text = self.run_benchmark("model-verdict")
            server.shutdown()
        self.assertIn("| model-verdict | 2 | 1 | 0 | 1 | 0 |", text)

    def test_the_memory_of_a_whole_tree_counts_and_the_tree_is_ended(self) -> None:
        hog = "import os, time; os.fork(); os.fork(); block = b'x' * (40 << 20); time.sleep(600)"
        with self.assertRaisesRegex(OutOfBudget, "memory"):
            Budget(self.folder, seconds=120, memory_mb=150).run([sys.executable, "-c", hog])
        self.assertEqual(descendants(os.getpid()), [])

    def test_lines_are_counted_alike_for_the_search_and_for_libfuzzer(self) -> None:
        source, harness = self.folder / "sign.c", self.folder / "harness.c"
        source.write_text(SIGN)
        harness.write_text(SIGN_HARNESS)
        options = ["--seconds", "2", "--runs", "1", "--disprove", DEBUG_BUILD]
        with contextlib.redirect_stdout(io.StringIO()) as text:
            lines.main([str(source), "sign", str(harness), *options])
        self.assertIn("| disprove | 3 of 3 | 3 to 3 | 1 |", text.getvalue())
        self.assertIn("| libFuzzer | 2 of 3 | 2 to 2 | 0 |", text.getvalue())

    def test_benchexec_reads_our_verdicts(self) -> None:
        for name, wanted in [("faulty", "false(unreach-call)"), ("safe", "true")]:
            options = {"language": "C", "data_model": "ILP32"}
            source = str(self.folder / "tasks" / name / "code.c")
            task = BaseTool2.Task.with_files([source], property_file="unreach-call.prp", options=options)
            command = Tool().cmdline(
                DEBUG_BUILD, ["--no-model"], task, BaseTool2.ResourceLimits(walltime=120)
            )
            said = subprocess.run(command, capture_output=True, text=True).stdout.splitlines(keepends=True)
            run = BaseTool2.Run(command, None, BaseTool2.RunOutput(said), None)
            self.assertEqual(Tool().determine_result(run), wanted)
