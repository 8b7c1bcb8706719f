"""Each contender answers one task within a budget."""

import http.client
import json
import os
import re
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .measure import Budget

# Those of CBMC's entry in SV-COMP. After them it runs with no bound.
CBMC_BOUNDS = [2, 6, 12, 17, 21, 40, 200, 400, 1025, 2049]
CBMC_SAFE, CBMC_FAILED = 0, 10

# disprove prints its weaker verdicts just after its deadline. A late conclusive one does not count.
GRACE_SECONDS = 3

PUBLISHED = "--model-only --accept-scaled --model-temperature 0.8 --model-rounds 15 --model-tokens 2000000"


@dataclass(frozen=True)
class Trial:
    source: Path
    data_model: str
    budget: Budget
    disprove: str
    cbmc: str

    @property
    def bits(self) -> int:
        return 32 if self.data_model == "ILP32" else 64


@dataclass(frozen=True)
class Answer:
    # True for safe, False for faulty, and None for neither.
    is_safe: bool | None
    detail: str = ""
    branch: str | None = None


def disprove(flags: str, trial: Trial) -> Answer:
    command = [trial.disprove, "check", "task.yml", "--format", "json", "--no-cache", *flags.split()]
    status, output = trial.budget.run([*command, "--timeout", str(trial.budget.seconds)], GRACE_SECONDS)
    if status not in (0, 1):
        return Answer(None, f"failed with status {status}")
    result = json.loads(output)["results"][0]
    claims = {"violated": False, "proved": True} | ({"scaled": True} if "--accept-scaled" in flags else {})
    return Answer(claims.get(result["verdict"]), result["verdict"], result["branch"])


def _cbmc_answer(status: int) -> Answer:
    return Answer({CBMC_SAFE: True, CBMC_FAILED: False}.get(status), f"status {status}")


def plain_cbmc(trial: Trial) -> Answer:
    flags = [f"--{trial.bits}", "--no-standard-checks", "--no-malloc-may-fail", "--verbosity", "4"]
    return _cbmc_answer(trial.budget.run([trial.cbmc, trial.source.name, *flags])[0])


def competition_cbmc(trial: Trial) -> Answer:
    goto_cc = str(Path(trial.cbmc).with_name("goto-cc"))
    if trial.budget.run([goto_cc, f"-m{trial.bits}", trial.source.name, "-o", "program.goto"])[0] != 0:
        return Answer(None, "goto-cc failed")
    cbmc = [trial.cbmc, "program.goto", f"--{trial.bits}", "--no-standard-checks", "--no-malloc-may-fail"]
    cbmc += ["--slice-formula", "--object-bits", "11", "--stop-on-fail", "--verbosity", "4"]
    for bound in CBMC_BOUNDS:
        status, _ = trial.budget.run([*cbmc, "--unwind", str(bound), "--no-unwinding-assertions"])
        if status != CBMC_SAFE:
            return _cbmc_answer(status)
        status, _ = trial.budget.run([*cbmc, "--unwind", str(bound), "--unwinding-assertions"])
        if status != CBMC_FAILED:
            return _cbmc_answer(status)
    return _cbmc_answer(trial.budget.run(cbmc)[0])


def model_verdict(trial: Trial) -> Answer:
    prompt = Path(__file__).with_name("verdict_prompt.md").read_text()
    prompt = prompt.format(data_model=trial.data_model, program=trial.source.read_text(errors="replace"))
    body = {"model": os.environ["DISPROVE_MODEL"], "messages": [{"role": "user", "content": prompt}]}
    address = os.environ["DISPROVE_BASE_URL"].rstrip("/") + "/chat/completions"
    request = urllib.request.Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if key := os.environ.get("DISPROVE_API_KEY"):
        request.add_unredirected_header("Authorization", f"Bearer {key.strip()}")
    start = time.monotonic()
    try:
        with urllib.request.urlopen(request, timeout=trial.budget.seconds) as response:
            reply = json.load(response)["choices"][0]["message"]["content"] or ""
    except (OSError, ValueError, LookupError, http.client.HTTPException) as error:
        return Answer(None, f"failed with {type(error).__name__} {getattr(error, 'code', '')}".strip())
    finally:
        trial.budget.wall += time.monotonic() - start
    words = re.findall(r"\b(?:UN)?SAFE\b", reply)
    return Answer(words[-1] == "SAFE", words[-1]) if words else Answer(None, "no verdict in the reply")


Contender = Callable[[Trial], Answer]

WITHOUT_MODEL: dict[str, Contender] = {
    "disprove": partial(disprove, "--no-model"),
    "bmc": partial(disprove, "--no-model --branches bmc"),
    "scale": partial(disprove, "--no-model --branches scale"),
    "search": partial(disprove, "--no-model --branches search"),
    "induction": partial(disprove, "--no-model --route induction"),
    "exhaustive": partial(disprove, "--no-model --route exhaustive"),
    "values": partial(disprove, "--no-model --route values"),
    "cbmc-plain": plain_cbmc,
    "cbmc": competition_cbmc,
}
WITH_MODEL: dict[str, Contender] = {"published": partial(disprove, PUBLISHED), "model-verdict": model_verdict}
