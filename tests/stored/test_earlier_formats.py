"""What a release stored opens whole in every later one. The folders beside this file are never regenerated."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.cli import Cli
from tests.support.history import CHANGESET, lesson_about, teach
from vaultlearn.config.folders import data_folder, make_private

FORMAT_1 = Path(__file__).with_name("format-1")


def test_a_vault_and_ledger_in_format_1_keep_their_lessons_sessions_and_feedback(tmp_path):
    vault = shutil.copytree(FORMAT_1 / "vault", tmp_path / "vault")
    folder, cli = make_private(data_folder(vault)), Cli(vault)
    shutil.copy(FORMAT_1 / "feedback.jsonl", folder)
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as ledger:
        ledger.executescript((FORMAT_1 / "ledger.sql").read_text(encoding="utf-8"))

    report = cli.json("sync", "--source", teach(tmp_path / "logs", CHANGESET, [9]))
    assert (report["sessions"], report["warnings"]) == (8, [])
    lessons = [lesson_about(cli, word) for word in ("pip", "changeset", "force-push")]
    assert [(each["id"], each["status"], each["sessions"]) for each in lessons] == [
        ("g4cf0947", "promoted", 2),
        ("kba00d0c", "ready", 4),
        ("ub97dcbe", "rejected", 2),
    ]
    assert cli.json("effect")[0]["record"]["helpful"] > 0
