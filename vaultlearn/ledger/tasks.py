"""The syncs that clients of the HTTP intake have asked for, kept so that a restart takes them up."""

from pathlib import Path
from typing import Literal

import msgspec

from vaultlearn.ledger.append_only import append_record, read_records


class Task(msgspec.Struct, frozen=True):
    id: str
    user: str
    session: str
    status: Literal["queued", "done", "failed"] = "queued"


class TaskLog:
    def __init__(self, data_folder: Path) -> None:
        self._path = data_folder / "tasks.jsonl"
        self._tasks = {record["id"]: msgspec.convert(record, Task) for record in read_records(self._path)}

    def get(self, task_id: str) -> Task | None:
        return self._tasks.get(task_id)

    def queued(self) -> list[Task]:
        return [task for task in list(self._tasks.values()) if task.status == "queued"]

    def save(self, task: Task) -> None:
        append_record(self._path, msgspec.structs.asdict(task))
        self._tasks[task.id] = task
