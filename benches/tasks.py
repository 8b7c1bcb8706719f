"""Reads SV-COMP tasks, and copies each so that no contender sees its name or its answer."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Task:
    name: str
    source: Path
    is_safe: bool
    data_model: str

    def copy_to(self, folder: Path) -> Path:
        """Writes `task.yml` there, and gives the copy of the source."""
        copy = Path(shutil.copy(self.source, folder / f"program{self.source.suffix}"))
        (folder / "unreach-call.prp").write_text("CHECK( init(main()), LTL(G ! call(reach_error())) )\n")
        (folder / "task.yml").write_text(
            f"format_version: '2.0'\ninput_files: {copy.name}\n"
            "properties: [{property_file: unreach-call.prp}]\n"
            f"options: {{language: C, data_model: {self.data_model}}}\n"
        )
        return copy


def from_list(path: Path, root: Path, only: list[str]) -> list[Task]:
    """`only` holds conditions on the list's columns, such as `category=Arrays`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, delimiter="\t")
        conditions = [condition.partition("=")[::2] for condition in only]
        needed = {"task", "source", "expected", "data_model"} | {column for column, _ in conditions}
        if missing := needed - set(reader.fieldnames or []):
            raise ValueError(f"{path} lacks the columns {', '.join(sorted(missing))}")
        rows = [row for row in reader if all(row[column] == value for column, value in conditions)]
    answers = {"true": True, "false": False}
    if odd := [row["task"] for row in rows if row["expected"].lower() not in answers]:
        raise ValueError(f"{path}: `expected` must be true or false for {odd[0]}")
    return [
        Task(row["task"], root / row["source"], answers[row["expected"].lower()], row["data_model"])
        for row in rows
    ]


def from_folder(folder: Path) -> list[Task]:
    """Every task below the folder that has one source and a known answer for unreach-call."""
    import yaml  # Only folders need it.

    tasks = []
    for path in sorted(folder.rglob("*.yml")):
        task = yaml.safe_load(path.read_bytes())
        if not isinstance(task, dict) or "input_files" not in task:
            continue
        sources = task["input_files"] if isinstance(task["input_files"], list) else [task["input_files"]]
        data_model = task.get("options", {}).get("data_model")
        for entry in task.get("properties") or []:
            is_safe = entry.get("expected_verdict")
            is_ours = entry["property_file"].endswith("unreach-call.prp") and isinstance(is_safe, bool)
            if is_ours and data_model and len(sources) == 1:
                tasks.append(
                    Task(str(path.relative_to(folder)), path.parent / sources[0], is_safe, data_model)
                )
    return tasks
