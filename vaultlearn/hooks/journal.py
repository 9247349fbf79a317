"""What the hooks leave behind: the delivery log, and a trace of each agent's last run and last fault."""

import json
import os
from datetime import UTC, datetime

from vaultlearn.errors import VaultlearnError
from vaultlearn.paths import base_folder, sha256

FORMAT = 1
DELIVERIES = "deliveries.jsonl"


def is_withheld(share: float, lesson: str, session: str) -> bool:
    """The same answer for one lesson in one session, whoever asks and whenever."""
    digest = sha256(f"{lesson}\0{session}".encode(errors="replace"))
    return bool(session) and int.from_bytes(digest[:4]) < share * 2**32


def log_deliveries(folder: str, records: list[dict[str, object]]) -> None:
    """One write, so that the records of hooks running side by side don't mix."""
    stamp = {"format": FORMAT, "at": now()}
    # The leading newline ends a line that a crash left unfinished.
    _write(os.path.join(folder, DELIVERIES), "ab", "".join("\n" + json.dumps(stamp | record) for record in records))


def note_fault(source: str, error: Exception) -> None:
    """Kept apart from any vault, since the fault may be that the vault is gone."""
    problem, fix = f"{type(error).__name__}: {error}"[:300], "Run `vaultlearn sync`, which rebuilds what hooks read."
    if isinstance(error, VaultlearnError):
        problem, fix = error.problem, error.fix
    os.makedirs(os.path.dirname(fault_file()), exist_ok=True)
    fault = {"format": FORMAT, "at": now(), "source": source, "problem": problem, "fix": fix}
    _write(fault_file(), "wb", json.dumps(fault))


def fault_file() -> str:
    return os.path.join(base_folder("data"), "hook-fault.json")


def note_run(folder: str, agent: str) -> None:
    _write(last_run_file(folder, agent), "wb", now())


def last_run_file(folder: str, agent: str) -> str:
    return os.path.join(folder, f"hook-ran-{agent}")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _write(path: str, mode: str, text: str) -> None:
    with open(path, mode, buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text.encode())
