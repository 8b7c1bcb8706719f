"""Runs disprove and its peers on SV-COMP tasks, one after the other, on the same cores and limits."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from . import programs, tasks
from .contenders import WITH_MODEL, WITHOUT_MODEL, Answer, Trial
from .measure import Budget, OutOfBudget
from .plot import cactus
from .results import Result, summary
from .tasks import Task

CONTENDERS = WITHOUT_MODEL | WITH_MODEL


def parse_arguments(words: list[str]) -> argparse.Namespace:
    has_model = all(os.environ.get(name) for name in ["DISPROVE_BASE_URL", "DISPROVE_MODEL"])
    available = CONTENDERS if has_model else WITHOUT_MODEL
    parser = argparse.ArgumentParser(prog="python3 -m benches.svcomp", description=__doc__)
    add = parser.add_argument
    add("tasks", type=Path, help="a folder of .yml tasks, or a .tsv list")
    add("--root", type=Path, help="the folder of a list's sources (default: the list's own)")
    add("--only", action="append", default=[], metavar="COLUMN=VALUE", help="take only these rows of a list")
    add("--contenders", default=",".join(available), help="default: %(default)s")
    add("--timeout", type=float, default=10, help="seconds for each task (default: %(default)s)")
    add("--memory", type=int, default=4096, help="MB for each process tree (default: %(default)s)")
    add("--output", type=Path, default=Path("benches/results"), help="a folder (default: %(default)s)")
    add("--disprove", default=programs.RELEASE_BUILD, help="default: the release build")
    add("--cbmc", default="cbmc", help="goto-cc must be beside it")
    arguments = parser.parse_args(words)
    arguments.contenders = arguments.contenders.split(",")
    for name in set(arguments.contenders) - set(available):
        need = "needs DISPROVE_BASE_URL and DISPROVE_MODEL" if name in WITH_MODEL else "is not a contender"
        parser.error(f"{name} {need}")
    if arguments.only and arguments.tasks.is_dir():
        parser.error("--only needs a list")
    arguments.disprove, arguments.cbmc = programs.find(arguments.disprove), programs.find(arguments.cbmc)
    return arguments


def attempt(task: Task, contender: str, limits: str, arguments: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        budget = Budget(Path(folder), arguments.timeout, arguments.memory)
        trial = Trial(
            task.copy_to(budget.folder), task.data_model, budget, arguments.disprove, arguments.cbmc
        )
        try:
            answer = CONTENDERS[contender](trial)
        except OutOfBudget as error:
            answer = Answer(None, str(error))
    # Being late spoils a right answer, and does not excuse a wrong one.
    if answer.is_safe == task.is_safe and budget.wall > budget.seconds:
        answer = Answer(None, f"{answer.detail}, too late")
    used = round(budget.wall, 4), round(budget.cpu, 4), round(budget.peak_mb, 1)
    return Result(
        task.name, contender, limits, task.is_safe, answer.is_safe, answer.detail, answer.branch, *used
    )


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    if arguments.tasks.is_dir():
        chosen = tasks.from_folder(arguments.tasks)
    else:
        chosen = tasks.from_list(arguments.tasks, arguments.root or arguments.tasks.parent, arguments.only)
    if not chosen:
        raise ValueError(f"{arguments.tasks} holds no such task")
    if missing := [task.source for task in chosen if not task.source.is_file()]:
        raise ValueError(f"{missing[0]} does not exist. Name the folder of the sources with --root")

    limits = f"{arguments.timeout:g} s, {arguments.memory} MB and {len(os.sched_getaffinity(0))} cores"
    arguments.output.mkdir(parents=True, exist_ok=True)
    with (arguments.output / "results.jsonl").open("a+", buffering=1) as log:
        log.seek(0)
        earlier = [Result(**json.loads(line)) for line in log]
        done = {(result.task, result.contender): result for result in earlier if result.limits == limits}
        for number, task in enumerate(chosen, 1):
            for contender in arguments.contenders:
                if (task.name, contender) not in done:
                    result = done[task.name, contender] = attempt(task, contender, limits, arguments)
                    log.write(json.dumps(asdict(result)) + "\n")
                    outcome = f"{'WRONG ' * result.is_wrong}{result.detail}, {result.wall:.2f} s"
                    print(f"{number}/{len(chosen)} {task.name} {contender}: {outcome}", file=sys.stderr)

    by_contender = {name: [done[task.name, name] for task in chosen] for name in arguments.contenders}
    text = f"Each task had {limits}.\n\n{summary(by_contender)}"
    (arguments.output / "summary.md").write_text(text)
    (arguments.output / "cactus.svg").write_text(cactus(by_contender, arguments.timeout))
    print(text, end="")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
