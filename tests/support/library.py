"""Promoted lessons written by hand, and an agent's hook events."""

import json

from vaultlearn.config.folders import user_config_path
from vaultlearn.hooks.events import MOMENTS
from vaultlearn.hooks.main import answer
from vaultlearn.workflows.deliveries import read_deliveries
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.snapshot import write_snapshot
from vaultlearn.workflows.workspace import open_workspace


def write_lesson(vault, lesson_id, statement, folder="library", **properties):
    """Underscores in a property's name become hyphens."""
    properties = {"id": lesson_id, "kind": "correction", "status": "promoted", "scope": ["*"], **properties}
    header = "".join(f"{name.replace('_', '-')}: {json.dumps(value)}\n" for name, value in properties.items())
    path = vault / folder / f"Lesson {lesson_id}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"---\n{header}---\n{statement}\n", encoding="utf-8")
    return path


def compile_library(vault):
    with open_workspace(vault) as workspace:
        write_snapshot(workspace, read_catalog(workspace))


def configure(settings):
    user_config_path().parent.mkdir(parents=True, exist_ok=True)
    user_config_path().write_text(f"{settings}\n", encoding="utf-8")


def deliveries(vault):
    with open_workspace(vault) as workspace:
        return read_deliveries(workspace)


class Hooks:
    """One session of an agent. Each method gives the hook's answer as text, which is empty for silence."""

    def __init__(self, vault, folder, agent="claude", session="s1"):
        self.vault, self.folder, self.agent, self.session = vault, folder, agent, session

    def payload(self, moment, **fields):
        name = next(name for name, ours in MOMENTS[self.agent].items() if ours == moment)
        return {"hook_event_name": name, "session_id": self.session, "cwd": str(self.folder), **fields}

    def reply(self, moment, **fields):
        return answer(self.agent, json.dumps(self.payload(moment, **fields)).encode(), str(self.vault))

    def fire(self, moment, **fields):
        reply = self.reply(moment, **fields)
        return json.dumps(reply, ensure_ascii=False) if reply else ""

    def start(self, source="startup"):
        return self.fire("start", source=source)

    def prompt(self, text):
        return self.fire("prompt", prompt=text)

    def run(self, command):
        return self.fire("call", tool_name="Bash", tool_input={"command": command})

    def edit(self, path):
        return self.fire("call", tool_name="Edit", tool_input={"file_path": str(self.folder / path)})
