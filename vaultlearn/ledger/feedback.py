"""Reports that a lesson helped or harmed. They can't be rebuilt, so they are kept in an append-only file."""

from pathlib import Path

import msgspec

from vaultlearn.ledger.append_only import append_record, read_records

FILE_NAME = "feedback.jsonl"


class Feedback(msgspec.Struct, frozen=True):
    at: str
    lesson: str
    helped: bool
    source: str  # "person", "agent", or "http:" and a user's name
    note: str = ""


def add_feedback(folder: Path, feedback: Feedback) -> None:
    append_record(folder / FILE_NAME, msgspec.structs.asdict(feedback))


def read_feedback(folder: Path) -> list[Feedback]:
    return [msgspec.convert(record, Feedback) for record in read_records(folder / FILE_NAME)]
