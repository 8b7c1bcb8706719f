"""Finds the programs that are measured."""

import os
import shutil
from pathlib import Path

RELEASE_BUILD = str(Path(__file__).parent.parent / "target/release/disprove")


def find(name: str) -> str:
    """Looks on PATH, then where scripts/setup installs."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    found = shutil.which(name) or shutil.which(name, path=data / "disprove/bin")
    if not found:
        raise SystemExit(f"error: {name} was not found. scripts/demo installs the tools and builds disprove")
    return os.path.abspath(found)
