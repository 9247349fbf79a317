"""Writes the invented history out as logs in the generic format."""

import json
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from vaultlearn.model import moments

PROJECT = "shop-api"
_TOOLS = {"$": ("Bash", "command"), "~": ("Edit", "file_path"), "?": ("Read", "file_path")}


def write_demo_logs(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    history = Path(__file__).with_name("history.txt").read_text(encoding="utf-8")
    for serial, block in enumerate(history.split("\n== ")[1:], 1):
        heading, *lines = block.strip().splitlines()
        day, agent = heading.split()
        start = moments.parse(f"{day}T09:00")
        messages = [
            {"id": number, "timestamp": moments.stamp(start + timedelta(seconds=40 * number)), **message}
            for number, message in enumerate(_messages(lines))
        ]
        episode = {"session": f"demo-{serial}", "agent": agent, "project": PROJECT, "messages": messages}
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
