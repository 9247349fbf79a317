"""Takes in the messages that clients send, each user's apart, and keeps the syncs that they ask for."""

import hashlib
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.journals import ForgetList, Inbound, append_record, read_records
from vaultlearn.model import times
from vaultlearn.model.reporting import Reporter
from vaultlearn.text.redact import redact_value
from vaultlearn.workspace.workspace import open_workspace

MAX_SESSION_BYTES = 64 << 20
MAX_REMEMBERED_SESSIONS = 1_000
SYNC_SECONDS = 3_600


class TaskState(BaseModel):
    id: str
    user: str = Field(exclude=True)
    session: str
    status: Literal["queued", "done", "failed"] = Field(description="After `failed`, commit again to retry.")


class RefusedError(VaultlearnError):
    """What was sent can't be taken. Its text is for the client."""


def session_name(user: str, session: str) -> str:
    """Its id in the vault. No user's name has a slash, so no two users' sessions share one."""
    return f"{user}/{session}"


class Receiver:
    """Safe to call from several threads."""

    def __init__(self, vault: Path, reporter: Reporter) -> None:
        with open_workspace(vault) as workspace:
            self._folder = workspace.data_folder
        self.vault = vault
        self._reporter = reporter
        self._inbound = Inbound(self._folder)
        self._task_log = self._folder / "tasks.jsonl"
        self.tasks = {record["id"]: TaskState(**record) for record in read_records(self._task_log)}
        self._message_ids = lru_cache(MAX_REMEMBERED_SESSIONS)(self._inbound.message_ids)
        self._lock = threading.Condition()
        threading.Thread(target=self._keep_syncing, daemon=True).start()

    def append(self, user: str, session: str, fields: Mapping[str, Any], messages: Sequence[Mapping[str, Any]]) -> int:
        """Returns how many of the messages were new. They are on disk by then, redacted."""
        name = session_name(user, session)
        if ForgetList(self._folder).names(name, str(fields.get("project", ""))):
            raise RefusedError("The vault's owner has erased this session or project.", "Stop sending it.")
        try:
            fields = redact_value(dict(fields))
            # Ids are hashed, since redaction would make one of all that look like secrets.
            by_id = {_hashed(str(each["id"])): redact_value({**each, "id": ""}) for each in reversed(messages)}
        except ValueError as error:
            raise RefusedError(f"A message was refused: {error}.", "Send it flatter.") from None
        with self._lock:
            size = self._inbound.size(name)
            if size > MAX_SESSION_BYTES:
                raise RefusedError("This session is over 64 MiB.", "Go on under a new session id.")
            known = self._message_ids(name)
            if not size:  # its file may have been deleted
                known.clear()
            # A sync reads only the new lines, so each must say which project it is of.
            fields = {**self._inbound.opening(name, "project", "origin"), **fields}
            new = [
                {"timestamp": times.now(), **message, "id": message_id}
                for message_id, message in reversed(by_id.items())
                if message_id not in known
            ]
            if new:
                self._inbound.append(name, fields, new)
                known.update(by_id)
        return len(new)

    def commit(self, user: str, session: str, result: Mapping[str, Any]) -> TaskState | None:
        """Records how the session ended, and queues a sync. None if this user has sent no such session."""
        name = session_name(user, session)
        with self._lock:
            if not self._inbound.size(name):
                return None
            if result and result != [{}, *self._inbound.fields(name, "outcome", "reward")][-1]:
                self._inbound.append(name, result, [])
            # A retry adds nothing to the session, so it gets the same task.
            task_id = _hashed(repr((name, self._inbound.size(name))))
            if task_id not in self.tasks or self.tasks[task_id].status == "failed":
                task = TaskState(id=task_id, user=user, session=session, status="queued")
                append_record(self._task_log, dict(task))
                self.tasks[task_id] = task
                self._lock.notify()
            return self.tasks[task_id]

    def _keep_syncing(self) -> None:
        """One sync answers every task that was queued when it began."""
        while True:
            with self._lock:
                queued = self._lock.wait_for(lambda: [task for task in self.tasks.values() if task.status == "queued"])
            status = "done" if self._sync() else "failed"
            for task in queued:
                with self._lock, suppress(OSError):  # at worst, the next server syncs for it again
                    self.tasks[task.id] = task.model_copy(update={"status": status})
                    append_record(self._task_log, dict(self.tasks[task.id]))

    def _sync(self) -> bool:
        # In its own process, so that mining neither slows the replies nor keeps its memory.
        # With --json, it leaves the news for the person to see.
        sync = ["sync", "--json", "--vault", str(self.vault), "--source", str(self._inbound.folder)]
        command = [sys.executable, "-P", "-m", "vaultlearn", *sync]
        try:
            subprocess.run(command, input=b"", capture_output=True, timeout=SYNC_SECONDS, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            said = (getattr(error, "stderr", None) or b"").decode(errors="replace")
            with suppress(OSError):  # a closed terminal must not end the thread that syncs
                self._reporter.notice(f"The sync of {self.vault} failed. {said or error}")
            return False
        return True


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
