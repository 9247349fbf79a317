import shutil
import sqlite3

import pytest
import yaml

from tests.support.cli import Cli
from tests.support.history import CHANGESET, UV, contents, edit, lesson_about, teach
from vaultlearn.config.folders import cache_folder, data_folder
from vaultlearn.workspace.workspace import open_workspace


@pytest.fixture
def logs(tmp_path):
    return teach(teach(tmp_path / "logs", UV, [1, 2]), CHANGESET, [3, 4, 5])


def test_what_recurs_is_filed_as_a_ready_note_with_its_quotes(cli, vault, logs):
    summary = cli("sync", "--source", logs).stdout
    lesson = lesson_about(cli, "pip")
    assert (lesson["status"], lesson["sessions"], lesson["scope"]) == ("ready", 2, ["shop-api"])
    assert [(quote["role"], quote["at"][:10]) for quote in lesson["evidence"]] == [
        ("person", "2026-03-02"),
        ("person", "2026-03-03"),
    ]
    assert lesson["path"] == f"workshop/correction/{lesson['title']}.md"
    assert f"[[{lesson['title']}]]" in (vault / "workshop/Inbox.md").read_text(encoding="utf-8")
    assert lesson["statement"] in summary
    assert "Next: vaultlearn review" in summary


def test_the_base_is_valid_and_starts_from_the_workshop(vault):
    base = yaml.safe_load((vault / "workshop/Inbox.base").read_text())
    assert 'file.inFolder("workshop")' in base["filters"]["and"]
    assert base["views"][0]["sort"] == [{"property": "score", "direction": "DESC"}]


def test_a_second_sync_changes_no_byte_even_when_it_mines_again(cli, vault, logs):
    cli("sync", "--source", logs)
    before = contents(vault)
    assert cli.json("sync", "--source", logs)["workshop"]["new"] == []
    assert contents(vault) == before
    (vault / "Mine.md").write_text("A note of my own.")
    cli("sync", "--source", logs)
    assert contents(vault) == {**before, "Mine.md": b"A note of my own."}


@pytest.mark.parametrize("change", ["promote", "reject", "delete", "reword"])
def test_the_sync_after_a_verdict_or_an_edit_leaves_what_weighing_everything_would(cli, vault, logs, change):
    teach(teach(logs, "Never run pip as root.", [6, 7]), "Never restart Redis by hand.", [8, 9])
    teach(logs, "Never upgrade pip.", [10, 11])  # one word in common is enough for a verdict to move its score
    cli("sync", "--source", logs)
    lesson = lesson_about(cli, "uv")
    if change == "delete":
        (vault / lesson["path"]).unlink()
    elif change == "reword":
        edit(vault / lesson["path"], f"\n{lesson['statement']}\n", "\nAlways restart Redis by hand.\n")
    else:
        cli(change, lesson["id"])
    cli("sync", "--source", logs)
    partly = contents(vault)
    with open_workspace(vault) as workspace:
        workspace.ledger.clear_marks()
    cli("sync", "--source", logs)
    assert contents(vault) == partly


def test_the_same_logs_give_the_same_vault(cli, vault, logs, tmp_path):
    cli("sync", "--source", logs)
    Cli(tmp_path / "other")("sync", "--init", "--source", logs)
    assert contents(tmp_path / "other") == contents(vault)


def test_new_evidence_joins_the_same_note(cli, logs):
    cli("sync", "--source", logs)
    before = lesson_about(cli, "pip")
    cli("sync", "--source", teach(logs, "don't use pip here, use uv", [9], agent="codex"))
    after = lesson_about(cli, "pip")
    assert (after["id"], after["path"], after["sessions"]) == (before["id"], before["path"], 3)


def test_a_note_keeps_the_first_and_the_latest_quotes(cli, tmp_path):
    cli("sync", "--source", teach(tmp_path / "logs", UV, range(24)))
    cli("sync", "--source", teach(tmp_path / "logs", UV, range(24, 30)))
    lesson = lesson_about(cli, "pip")
    assert lesson["sessions"] == 30
    assert [int(quote["at"][8:10]) for quote in lesson["evidence"]] == [1, *range(7, 31)]


def test_a_dry_run_prints_the_notes_and_keeps_nothing(cli, vault, logs):
    before = contents(vault)
    assert "+status: ready" in cli("sync", "--source", logs, "--dry-run").stdout
    assert contents(vault) == before
    assert cli.json("status")["sessions"] == 0
    assert cli.json("sync", "--source", logs)["workshop"]["inbox"]["ready"] == 2


def test_with_no_logs_it_says_where_it_looked(home, tmp_path):
    output = Cli()("sync", "--init", "--vault", tmp_path / "lessons").stdout
    assert str(home / ".claude" / "projects") in output
    assert "vaultlearn demo" in output


def test_a_stale_candidate_goes_dormant_and_new_evidence_brings_it_back(cli, tmp_path):
    logs = teach(tmp_path / "logs", CHANGESET, ["2026-03-02T09:00", "2026-03-02T15:00"])
    cli("sync", "--source", logs)
    seen = lesson_about(cli, "changeset", "seen")
    cli("sync", "--source", teach(logs, UV, [200]))
    assert lesson_about(cli, "changeset", "dormant")["path"].startswith("workshop/archive/")
    cli("sync", "--source", teach(logs, CHANGESET, [201]))
    back = lesson_about(cli, "changeset", "ready")
    assert (back["id"], back["path"], back["sessions"]) == (seen["id"], seen["path"], 3)


def test_a_candidate_that_is_stale_when_found_gets_no_note_until_it_comes_up_again(cli, tmp_path):
    logs = teach(tmp_path / "logs", CHANGESET, ["2026-03-02T09:00", "2026-03-02T15:00"])
    cli("sync", "--source", teach(logs, UV, [200]))
    assert cli.json("list", "--status", "dormant") == []
    cli("sync", "--source", teach(logs, CHANGESET, [201]))
    assert lesson_about(cli, "changeset", "ready")["sessions"] == 3


def test_the_inbox_is_capped_and_keeps_what_the_person_adds_below_it(cli, vault, logs):
    edit(vault / "vaultlearn.toml", "[workshop]", "[workshop]\ninbox_size = 1")
    edit(vault / "workshop/Inbox.md", "-->", "-->\nAsk the team on Friday.")
    cli("sync", "--source", logs)
    inbox = (vault / "workshop/Inbox.md").read_text(encoding="utf-8")
    assert inbox.count("- [[") == 1
    assert inbox.endswith("-->\nAsk the team on Friday.\n")


@pytest.mark.parametrize("fate", ["deleted", "garbled"])
def test_a_lost_ledger_loses_no_lesson_verdict_or_count(cli, vault, tmp_path, fate):
    logs = teach(teach(tmp_path / "logs", UV, range(28)), CHANGESET, [3, 4, 5])
    cli("sync", "--source", logs)
    edit(vault / lesson_about(cli, "changeset")["path"], "status: ready", "status: rejected")
    cli("sync", "--source", logs)
    before = lesson_about(cli, "pip")
    shutil.rmtree(cache_folder(vault))
    shutil.rmtree(logs)
    ledger = data_folder(vault) / "ledger.sqlite"
    ledger.unlink() if fate == "deleted" else ledger.write_bytes(b"not a database" * 500)

    cli("sync", "--source", teach(teach(logs, UV, [40]), CHANGESET, [41]))
    after = lesson_about(cli, "pip")
    assert (after["id"], after["sessions"], after["first_seen"]) == (before["id"], 29, before["first_seen"])
    assert lesson_about(cli, "changeset")["status"] == "rejected"


def test_a_newer_ledger_is_refused(cli, vault, logs):
    ledger = sqlite3.connect(data_folder(vault) / "ledger.sqlite")
    ledger.execute("PRAGMA user_version = 99")
    ledger.close()
    assert "Upgrade vaultlearn" in cli("sync", "--source", logs, status=1).stderr
