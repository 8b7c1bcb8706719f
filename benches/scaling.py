"""Measures time and memory at a usual size and at ten times it, on generated C."""

import argparse
import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .measure import Budget, OutOfBudget
from .results import table

Files = dict[str, str]

PATIENCE_SECONDS = 600
MEMORY_MB = 8192

FUNCTION = """static const int limits_{n}[8] = {{3, 5, 8, 13, 21, 34, 55, {n}}};

int clamp_{n}(int slot, int value) {{
    if (slot < 0 || slot > 7)
        return -1;
    return value > limits_{n}[slot] ? {n} : value;
}}

"""

CALLER = """int clamp_{other}(int slot, int value);

int clamp_twice_{n}(int slot, int value) {{
    return clamp_{other}(slot, clamp_{n}(slot, value));
}}
"""

ARRAY = """#include <assert.h>

int last_of_ramp(int step) {{
    int cells[{length}];
    for (int i = 0; i < {length}; i++)
        cells[i] = step & 7;
    for (int i = 0; i < {length}; i++)
        assert(cells[i] < 8);
    return cells[{length} - 1];
}}
"""


def functions(count: int) -> Files:
    return {"clamp.c": "".join(FUNCTION.format(n=n) for n in range(count))}


def files(count: int) -> Files:
    """Each has two functions. All but the first call into the first, so it is searched for and linked."""
    return {f"part_{n}.c": FUNCTION.format(n=n) + CALLER.format(n=n, other=0) for n in range(count)}


def array(length: int) -> Files:
    return {"ramp.c": ARRAY.format(length=length)}


@dataclass
class Dimension:
    name: str
    usual: int
    project: Callable[[int], Files]


DIMENSIONS = [
    Dimension("Functions in a file", 20, functions),
    Dimension("Files in a project", 10, files),
    Dimension("Array length", 10_000, array),
]


def measure(disprove: str, project: Files) -> tuple[Budget, str]:
    """Gives what one check of the project used, and its verdicts."""
    with tempfile.TemporaryDirectory() as name:
        budget = Budget(Path(name), PATIENCE_SECONDS, MEMORY_MB)
        # The budget's folder is also TMPDIR, in which disprove looks for no other sources.
        (budget.folder / "project").mkdir()
        for file, text in project.items():
            (budget.folder / "project" / file).write_text(text)
        try:
            status, output = budget.run([disprove, "check", "--no-cache", "--format", "json", "project"])
        except OutOfBudget as cause:
            return budget, str(cause)
    if status != 0:
        return budget, f"exit status {status}"
    verdicts = Counter(result["verdict"] for result in json.loads(output)["results"])
    return budget, ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))


def row(name: str, size: int, used: Budget, verdicts: str, usual: Budget) -> list[str]:
    def figure(of: Callable[[Budget], float], digits: int) -> str:
        growth = "" if used is usual else f" ({of(used) / of(usual):.1f}x)"
        return f"{of(used):.{digits}f}{growth}"

    figures = [figure(lambda it: it.wall, 2), figure(lambda it: it.cpu, 2), figure(lambda it: it.peak_mb, 0)]
    return [name, f"{size:,}", *figures, verdicts]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.scaling", description=__doc__)
    parser.add_argument("--disprove", default=programs.RELEASE_BUILD, help="default: the release build")
    disprove = programs.find(parser.parse_args().disprove)
    rows = [["", "Size", "Wall s", "CPU s", "Peak MB", "Verdicts"]]
    with tempfile.TemporaryDirectory() as own:
        for name in [name for name in os.environ if name.startswith("DISPROVE_")]:
            del os.environ[name]
        os.environ.update(XDG_CACHE_HOME=own, XDG_CONFIG_HOME=own)
        # The first check compiles the runtime, which later ones reuse.
        measure(disprove, functions(1))
        for dimension in DIMENSIONS:
            sizes = [dimension.usual, 10 * dimension.usual]
            runs = [measure(disprove, dimension.project(size)) for size in sizes]
            for size, (used, verdicts) in zip(sizes, runs, strict=True):
                rows.append(row(dimension.name, size, used, verdicts, usual=runs[0][0]))
    print(table(rows), end="")


if __name__ == "__main__":
    main()
