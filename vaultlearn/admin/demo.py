"""What `demo` runs on: an invented history, and a vault in a folder of its own."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from vaultlearn.admin.init import init_vault
from vaultlearn.errors import VaultlearnError
from vaultlearn.model import times
from vaultlearn.model.reporting import Reporter
from vaultlearn.paths import HOME_VARIABLE
from vaultlearn.workspace.workspace import Workspace, open_workspace

PROJECT = "shop-api"
TASK = "fix the invoice test and run pytest"
_TOOLS = {"$": ("Bash", "command"), "~": ("Edit", "file_path"), "?": ("Read", "file_path")}


def write_demo_logs(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    history = Path(__file__).with_name("history.txt").read_text(encoding="utf-8")
    for serial, block in enumerate(history.split("\n== ")[1:], 1):
        heading, *lines = block.strip().splitlines()
        day, agent, project = [*heading.split(), PROJECT][:3]
        start = times.parse(f"{day}T09:00")
        messages = [
            {"id": number, "timestamp": times.stamp(start + timedelta(seconds=40 * number)), **message}
            for number, message in enumerate(_messages(lines))
        ]
        episode = {"session": f"demo-{serial}", "agent": agent, "project": project, "messages": messages}
        (folder / f"{day}.jsonl").write_text(json.dumps(episode) + "\n", encoding="utf-8")
    return folder


def _messages(lines: list[str]) -> Iterator[dict[str, Any]]:
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        mark, text = line[0], line[2:].replace("\\n", "\n")
        if mark in "><^":
            yield {"role": "user" if mark == ">" else "assistant", "content": text, "interrupted": mark == "^"}
        elif mark in _TOOLS:
            tool, parameter = _TOOLS[mark]
            call = {"id": number, "function": {"name": tool, "arguments": {parameter: text}}}
            failure = following[2:] if following.startswith("!") else ""
            yield {"role": "assistant", "tool_calls": [call]}
            yield {"role": "tool", "tool_call_id": number, "content": failure, "is_error": bool(failure)}


def empty_folder(named: Path | None) -> Path:
    folder = (named or Path(tempfile.mkdtemp(prefix="vaultlearn-demo-"))).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise VaultlearnError(f"{folder} is not an empty folder.", "Name a new one, or none to get a temporary one.")
    return folder


@contextmanager
def demo_vault(folder: Path, reporter: Reporter) -> Iterator[Workspace]:
    """A new vault whose config, ledger and index are in `folder` too, so that the user's own are not touched."""
    own_home = os.environ.get(HOME_VARIABLE, "")  # which, when empty, counts as not set
    os.environ[HOME_VARIABLE] = str(folder / "home")
    try:
        init_vault(folder / "vault", reporter)
        with open_workspace(folder / "vault", reporter) as workspace:
            yield workspace
    finally:
        os.environ[HOME_VARIABLE] = own_home
