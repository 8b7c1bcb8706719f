"""The record of one contender on one task, and the tables made of such records."""

from collections import Counter
from dataclasses import dataclass
from statistics import mean, median


@dataclass(frozen=True)
class Result:
    task: str
    contender: str
    # The time, memory and cores that it had. Only results with equal limits are compared.
    limits: str
    is_safe: bool
    claims_safe: bool | None
    detail: str
    branch: str | None
    wall: float
    cpu: float
    peak_mb: float

    @property
    def is_solved(self) -> bool:
        return self.claims_safe == self.is_safe

    @property
    def is_wrong(self) -> bool:
        return self.claims_safe == (not self.is_safe)


def table(rows: list[list[str]]) -> str:
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def bug_times(results: list[Result]) -> dict[str, float]:
    return {result.task: result.wall for result in results if result.is_solved and not result.is_safe}


def time_ratio(ours: list[Result], theirs: list[Result]) -> str:
    """Our median time to a bug over theirs, on the bugs that both found."""
    mine, other = bug_times(ours), bug_times(theirs)
    common = mine.keys() & other.keys()
    if not common:
        return ""
    ratio = median(mine[task] for task in common) / median(other[task] for task in common)
    return f"{ratio:.2f} on {len(common)}"


def summary(by_contender: dict[str, list[Result]]) -> str:
    totals = [
        ["Contender", "Tasks", "Bugs", "Proofs", "Wrong", "Failed", "Wall s, mean", "CPU s, mean"]
        + ["Peak MB, median", "Peak MB, mean", "Time to a bug / cbmc's"]
    ]
    shares = [["Contender", "Branch", "Bugs", "Proofs", "Share of solved"]]
    for name, results in by_contender.items():
        solved = [result for result in results if result.is_solved]
        counts = [len(results), sum(not it.is_safe for it in solved), sum(it.is_safe for it in solved)]
        counts += [sum(it.is_wrong for it in results), sum("failed" in it.detail for it in results)]
        times = [mean(it.wall for it in results), mean(it.cpu for it in results)]
        peaks = [result.peak_mb for result in results]
        totals.append(
            [name, *map(str, counts), *(f"{seconds:.2f}" for seconds in times)]
            + [
                f"{median(peaks):.0f}",
                f"{mean(peaks):.0f}",
                time_ratio(results, by_contender.get("cbmc", [])),
            ]
        )
        wins = Counter((it.branch, it.is_safe) for it in solved if name in ("disprove", "published"))
        for branch in sorted({branch for branch, _ in wins if branch}):
            bugs, proofs = wins[branch, False], wins[branch, True]
            shares.append([name, branch, str(bugs), str(proofs), f"{(bugs + proofs) / len(solved):.0%}"])
    everything = [result for results in by_contender.values() for result in results]
    wrong = "".join(f"- {it.contender} is wrong on `{it.task}`\n" for it in everything if it.is_wrong)
    return "\n".join(part for part in [table(totals), table(shares) if shares[1:] else "", wrong] if part)
