"""Runs commands under one budget, and measures their whole process trees."""

import contextlib
import ctypes
import os
import resource
import select
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
PAGE_MB = resource.getpagesize() / 2**20


class OutOfBudget(Exception):
    """The time or the memory ran out."""


def descendants(parent: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{parent}/task"):
            with contextlib.suppress(OSError):
                found += map(int, Path(f"/proc/{parent}/task/{thread}/children").read_text().split())
    return found + [grandchild for child in found for grandchild in descendants(child)]


def resident_mb(process: int) -> float:
    try:
        return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * PAGE_MB
    except (OSError, IndexError):
        return 0


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Budget:
    """The limits of one contender on one task, and what it has used of them."""

    folder: Path
    seconds: float
    memory_mb: float
    wall: float = 0
    cpu: float = 0
    peak_mb: float = 0

    def run(self, command: list[str], grace: float = 0) -> tuple[int, str]:
        """Gives the exit status and standard output. The benchmark must have no other child meanwhile."""
        # Orphans then come to us, so they are counted and can be ended.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        cpu_before, start = children_cpu_seconds(), time.monotonic()
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | {"TMPDIR": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
            )
            try:
                self._watch(child.pid, start, self.seconds + grace - self.wall)
            finally:
                self.wall += time.monotonic() - start
                child.kill()
                child.wait()
                _end_orphans()
                self.cpu += children_cpu_seconds() - cpu_before
            output.seek(0)
            return child.returncode, output.read().decode(errors="replace")

    def _watch(self, process: int, start: float, seconds: float) -> None:
        handle = os.pidfd_open(process)
        try:
            # Samples thin out as a run goes on, so that they take little of the cores.
            while not select.select([handle], [], [], min(0.025, 0.003 + (time.monotonic() - start) / 20))[0]:
                self.peak_mb = max(self.peak_mb, sum(map(resident_mb, descendants(os.getpid()))))
                if self.peak_mb > self.memory_mb:
                    raise OutOfBudget("out of memory")
                if time.monotonic() - start > seconds:
                    raise OutOfBudget("out of time")
        finally:
            os.close(handle)


def _end_orphans() -> None:
    while orphans := descendants(os.getpid()):
        for orphan in orphans:
            with contextlib.suppress(ProcessLookupError):
                os.kill(orphan, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.wait()
