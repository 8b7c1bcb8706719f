"""A BenchExec tool-info module. In a benchmark definition: tool="benches.benchexec_tool"."""

import json
from typing import Any

from benchexec import result
from benchexec.tools import sv_benchmarks_util
from benchexec.tools.template import BaseTool2, UnsupportedFeatureException

# The part of the time limit that is kept for compiling and for printing the report.
SPARE_SHARE = 0.05


class Tool(BaseTool2):
    """disprove, on the property unreach-call. The column `branch` tells which branch answered."""

    def name(self) -> str:
        return "disprove"

    def executable(self, tool_locator: BaseTool2.ToolLocator) -> str:
        return str(tool_locator.find_executable("disprove"))

    def version(self, executable: str) -> str:
        return str(self._version_from_tool(executable, line_prefix="disprove"))

    def cmdline(
        self, executable: str, options: list[str], task: BaseTool2.Task, rlimits: BaseTool2.ResourceLimits
    ) -> list[str]:
        # BenchExec hands a tool the source and never the task file, which holds the answer.
        if not (task.property_file or "").endswith("unreach-call.prp"):
            raise UnsupportedFeatureException("disprove checks only the property unreach-call")
        models = {sv_benchmarks_util.ILP32: "ILP32", sv_benchmarks_util.LP64: "LP64"}
        data_model = sv_benchmarks_util.get_data_model_from_task(task, models) or "LP64"
        command = [executable, "check", "--format", "json", "--no-cache", "--unreach-call", data_model]
        seconds = min(filter(None, [rlimits.walltime, rlimits.cputime]), default=None)
        if seconds and not any(option.startswith("--timeout") for option in options):
            command += ["--timeout", str(seconds * (1 - SPARE_SHARE))]
        return [*command, task.single_input_file, *options]

    def determine_result(self, run: BaseTool2.Run) -> str:
        verdicts = {"violated": result.RESULT_FALSE_REACH, "proved": result.RESULT_TRUE_PROP}
        if "--accept-scaled" in run.cmdline:
            verdicts["scaled"] = result.RESULT_TRUE_PROP
        verdict = _unit(run.output).get("verdict")
        return str(verdicts.get(verdict, result.RESULT_UNKNOWN) if verdict else result.RESULT_ERROR)

    def get_value_from_output(self, output: BaseTool2.RunOutput, identifier: str) -> str | None:
        value = _unit(output).get(identifier)
        return None if value is None else str(value)


def _unit(output: BaseTool2.RunOutput) -> dict[str, Any]:
    """The result for `main`. Warnings can stand before and after the report."""
    lines = list(output)
    try:
        return dict(json.loads("".join(lines[lines.index("{") : lines.index("}") + 1]))["results"][0])
    except (ValueError, LookupError):
        return {}
