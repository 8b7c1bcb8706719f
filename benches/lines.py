"""Counts the lines that the search reaches in a function, beside libFuzzer with a harness written for it."""

import argparse
import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .measure import children_cpu_seconds
from .results import table

Lines = set[tuple[Path, int]]

REPLAYER = Path(__file__).parent / "run_corpus.c"


@dataclass
class Run:
    reached: Lines
    counted: Lines
    cpu: float
    has_failed: bool


def run(command: list[str | Path], folder: Path, allowed: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode not in allowed:
        raise SystemExit(f"error: {command[0]} ended with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def search(args: argparse.Namespace, folder: Path) -> Run:
    """Its CPU time includes reading and building the file."""
    options = ["--function", args.function, "--timeout", str(args.seconds), "--branches", "search"]
    options += ["--no-cache", "--format", "json", "--lcov", "lines.info", "--", *args.flag]
    before = children_cpu_seconds()
    report = json.loads(run([programs.find(args.disprove), "check", args.file, *options], folder, (0, 1)))
    has_error = any(it["severity"] == "error" for it in report["results"][0]["findings"])
    result, file = Run(set(), set(), children_cpu_seconds() - before, has_error), Path()
    for record in (folder / "lines.info").read_text().splitlines():
        key, _, value = record.partition(":")
        if key == "SF":
            file = (folder / value).resolve()
        elif key == "DA":
            line, count = map(int, value.split(","))
            result.counted.add((file, line))
            result.reached.update([(file, line)] if count else [])
    return result


def fuzz(args: argparse.Namespace, sources: list[Path], seed: int, folder: Path) -> Run:
    """gcov counts the lines of the corpus that libFuzzer leaves."""
    code = [*dict.fromkeys([*args.harness, *sources]), f"-I{args.file.parent}", *args.flag, "-w", "-lm"]
    run(["clang", "-g", "-O1", "-fsanitize=fuzzer,address", *code, "-o", "fuzzer"], folder)
    run(["gcc", "-O0", "--coverage", REPLAYER, *code, "-o", "counter"], folder)
    (folder / "corpus").mkdir()
    options = [f"-max_total_time={args.seconds}", f"-seed={seed}", "-detect_leaks=0", "-close_fd_mask=3"]
    before = children_cpu_seconds()
    status = subprocess.run(["./fuzzer", *options, "corpus"], cwd=folder, capture_output=True).returncode
    result = Run(set(), set(), children_cpu_seconds() - before, status != 0)
    run(["./counter", *(folder / "corpus").iterdir()], folder)
    for counts in folder.glob("*.gcda"):
        for file in json.loads(run(["gcov", "--json-format", "--stdout", counts], folder))["files"]:
            path = (folder / file["file"]).resolve()
            result.counted.update((path, line["line_number"]) for line in file["lines"])
            result.reached.update((path, line["line_number"]) for line in file["lines"] if line["count"])
    return result


def row(name: str, runs: list[Run], others: list[Run], counted: Lines) -> list[str]:
    counts = sorted(len(it.reached & counted) for it in runs)
    alone = counted & set().union(*(it.reached for it in runs)) - set().union(*(it.reached for it in others))
    return [
        name,
        f"{statistics.median_low(counts)} of {len(counted)}",
        f"{counts[0]} to {counts[-1]}",
        str(len(alone)),
        f"{statistics.median(it.cpu for it in runs):.1f}",
        str(sum(it.has_failed for it in runs)),
    ]


def main(words: list[str] | None = None) -> None:
    def path(word: str) -> Path:
        return Path(word).resolve(strict=True)

    parser = argparse.ArgumentParser(prog="python3 -m benches.lines", description=__doc__)
    parser.add_argument("file", type=path, help="the source that defines the function")
    parser.add_argument("function")
    parser.add_argument("harness", type=path, nargs="+", help="the libFuzzer target, and what else it needs")
    parser.add_argument("--flag", action="append", default=[], help="for both builds: --flag=-I/src/include")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--disprove", default=programs.RELEASE_BUILD, help="default: the release build")
    try:
        args = parser.parse_args(words)
    except OSError as error:
        parser.error(str(error))
    if min(args.seconds, args.runs) < 1:
        parser.error("--seconds and --runs must be at least 1")
    ours, theirs = [], []
    for seed in range(1, args.runs + 1):
        with tempfile.TemporaryDirectory() as name:
            ours.append(search(args, Path(name)))
            sources = sorted({file for file, _ in ours[-1].counted if file.suffix == ".c"})
            theirs.append(fuzz(args, sources, seed, Path(name)))
    # Only lines that both ways of counting know.
    counted = ours[0].counted & theirs[0].counted
    rows = [[args.function, "Lines, median", "Range", "Only it", "CPU s", "Runs ended by a failure"]]
    rows += [row("disprove", ours, theirs, counted), row("libFuzzer", theirs, ours, counted)]
    print(table(rows), end="")


if __name__ == "__main__":
    main()
