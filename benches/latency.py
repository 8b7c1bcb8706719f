"""Times the language server as an editor sees it, against one sanitized build of the same file."""

import argparse
import json
import os
import queue
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from . import programs
from .results import table

Message = dict[str, Any]

PATIENCE_SECONDS = 300
HOVERS = 200
FUNCTIONS = 20

FUNCTION = """static const int limits_{n}[8] = {{3, 5, 8, 13, 21, 34, 55, {mark}}};

int clamp_{n}(int slot, int value) {{
    int result = value;
    if (slot < 0 || slot > {last})
        return -1;
    if (result < 0)
        result = 0;
    for (int i = 0; i < 4; i++)
        result /= 2;
    if (result > limits_{n}[slot])
        result = {mark};
    return result;
}}

"""


def source(edit: int, is_faulty: bool) -> str:
    """300 lines. Each edit changes the middle function to text that no cache has seen."""
    edited = FUNCTION.format(n="edited", last=8 if is_faulty else 7, mark=100 + edit)
    others = [FUNCTION.format(n=n, last=7, mark=n) for n in range(FUNCTIONS - 1)]
    return "".join([*others[: FUNCTIONS // 2], edited, *others[FUNCTIONS // 2 :]])


class Editor:
    def __init__(self, disprove: str, path: Path) -> None:
        own_folders = {name: str(path.parent / name) for name in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME"]}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DISPROVE_")}
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(
            [disprove, "lsp"], stdin=pipe, stdout=pipe, env=environment | own_folders
        )
        self.path, self.document, self.count = path, {"uri": path.as_uri()}, 0
        self.inbox: queue.Queue[Message] = queue.Queue()
        self.is_checking = False
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.server.stdout
        while header := self.server.stdout.readline():
            while self.server.stdout.readline().strip():
                pass
            self.inbox.put(json.loads(self.server.stdout.read(int(header.split(b":")[1]))))

    def send(self, **message: object) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait_for(self, is_wanted: Callable[[Message], object]) -> None:
        while True:
            message = self.inbox.get(timeout=PATIENCE_SECONDS)
            if message.get("method") == "disprove/status":
                self.is_checking = message["params"]["checking"]
            elif "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
            if is_wanted(message):
                return

    def request(self, method: str, params: object) -> None:
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        self.wait_for(lambda message: "method" not in message and message["id"] == self.count)

    def wait_until(self, is_checking: bool) -> None:
        if self.is_checking != is_checking:
            self.wait_for(lambda _: self.is_checking == is_checking)

    def open(self, text: str) -> None:
        self.path.write_text(text)
        capabilities = {"experimental": {"disprove": True}}
        self.request("initialize", {"rootUri": self.path.parent.as_uri(), "capabilities": capabilities})
        self.send(method="initialized", params={})
        document = self.document | {"languageId": "c", "version": 0, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        self.wait_until(is_checking=True)

    def save(self, text: str) -> float:
        """Gives the moment of the save, once the check has begun."""
        self.count += 1
        change = {"textDocument": self.document | {"version": self.count}, "contentChanges": [{"text": text}]}
        self.send(method="textDocument/didChange", params=change)
        self.path.write_text(text)
        start = time.monotonic()
        self.send(method="textDocument/didSave", params={"textDocument": self.document})
        self.wait_until(is_checking=True)
        return start

    def peak_mb(self) -> float:
        return (
            int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.server.pid}/status").read_text())[0]) / 1024
        )


def has_error(message: Message) -> bool:
    is_published = message.get("method") == "textDocument/publishDiagnostics"
    return is_published and any(found["severity"] == 1 for found in message["params"]["diagnostics"])


def build_seconds(folder: Path) -> float:
    (folder / "build.c").write_text(source(0, False) + "int main(void) { return 0; }\n")
    start = time.monotonic()
    subprocess.run(["cc", "-g", "-fsanitize=address,undefined", "build.c"], cwd=folder, check=True)
    return time.monotonic() - start


def measure(editor: Editor, rounds: int) -> dict[str, float]:
    editor.open(source(0, False))
    hovers: list[float] = []
    while editor.is_checking and len(hovers) < HOVERS:
        start = time.monotonic()
        place = {"textDocument": editor.document, "position": {"line": 2, "character": 6}}
        editor.request("textDocument/hover", place)
        hovers.append(time.monotonic() - start)
        time.sleep(0.005)
    editor.wait_until(is_checking=False)
    to_diagnostic, unchanged = [], []
    for edit in range(1, rounds + 1):
        start = editor.save(source(edit, True))
        editor.wait_for(has_error)
        to_diagnostic.append(time.monotonic() - start)
        editor.wait_until(is_checking=False)
        editor.save(source(edit, False))
        editor.wait_until(is_checking=False)
        start = editor.save(source(edit, False) + "/* only a comment is new */\n")
        editor.wait_until(is_checking=False)
        unchanged.append(time.monotonic() - start)
    return {
        "Save to diagnostic, median": median(to_diagnostic),
        "Save with no function changed, median": median(unchanged),
        f"Hover while verifying, 95th percentile of {len(hovers)}": quantiles(hovers, n=20)[-1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.latency", description=__doc__)
    parser.add_argument("--disprove", default=programs.RELEASE_BUILD, help="default: the release build")
    parser.add_argument("--rounds", type=int, default=9, help="default: %(default)s")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as elsewhere:
        build = median(build_seconds(Path(elsewhere)) for _ in range(arguments.rounds))
        editor = Editor(programs.find(arguments.disprove), Path(project) / "limits.c")
        try:
            times = {"One sanitized build, median": build} | measure(editor, arguments.rounds)
            memory = editor.peak_mb()
        finally:
            editor.server.terminate()
            editor.server.wait()
    rows = [[name, f"{seconds * 1000:.1f} ms", f"{seconds / build:.2f}"] for name, seconds in times.items()]
    rows.append(["Peak memory of the server itself", f"{memory:.0f} MB", ""])
    print(table([["", "Measured", "Sanitized builds"], *rows]), end="")


if __name__ == "__main__":
    main()
