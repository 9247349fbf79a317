import pytest

from tests.support.candidates import add_candidate
from tests.support.cli import Cli
from tests.support.history import CHANGESET, UV, edit, lesson_about, teach
from tests.support.logs import ran, said, write_log


@pytest.fixture
def synced(cli, vault, tmp_path):
    edit(vault / "vaultlearn.toml", "[library]", "[thresholds]\nroutine = 3\n\n[library]")
    logs = teach(teach(tmp_path / "logs", UV, [1, 2]), CHANGESET, [3, 4])
    write_log(logs, "loud", 5, [said("Never use pip \x1b]0;owned\x07here, use uv"), ran("make", ok=False)])
    cli("sync", "--source", logs)
    return cli


def test_list_puts_ready_lessons_first_and_filters(synced):
    assert [(each["kind"], each["status"]) for each in synced.json("list")] == [
        ("correction", "ready"),
        ("routine", "seen"),
    ]
    assert [each["kind"] for each in synced.json("list", "--kind", "Routine")] == ["routine"]
    assert synced.json("list", "--status", "promoted") == []
    synced("list", "--status", "nonsense", status=2)


def test_a_lesson_in_json_has_the_promised_fields(synced):
    lesson = lesson_about(synced, "pip")
    promised = "id kind status title statement needs_wording score scope sessions path evidence"
    assert lesson.keys() >= set(promised.split())
    assert lesson["evidence"][0].keys() >= {"session", "at", "role", "quote"}


def test_show_finds_a_lesson_by_prefix_or_title_and_explains_its_rank(synced):
    lesson = lesson_about(synced, "pip")
    shown = synced("show", lesson["id"][:5]).stdout
    assert shown == synced("show", lesson["title"].upper()).stdout
    assert "Why it ranks here" in shown
    assert "after the agent ran pip install rich" in shown
    assert "owned" not in shown
    assert "vaultlearn list" in synced("show", "nothing", status=1).stderr


def test_status_counts_sessions_lessons_and_stumbles(synced):
    status = synced.json("status")
    assert (status["sessions"], status["projects"], status["ready"]) == (5, {"shop-api": 5}, {"correction": 1})
    assert "Next: vaultlearn review" in synced("status").stdout
    rates = {line.split()[0]: line.split()[-1] for line in synced("status", "--tools").stdout.splitlines()}
    assert rates["make"] == "100%"


def test_doctor_names_a_broken_note_and_fails_on_a_missing_workshop(synced, vault):
    edit(vault / lesson_about(synced, "pip")["path"], "status: ready", "status: [")
    assert "can't be read" in synced("doctor").stdout
    (vault / "workshop").rename(vault / "elsewhere")
    assert "is missing" in synced("doctor", status=1).stdout


def test_help_puts_the_daily_three_first():
    lines = Cli()("--help").stdout.partition("Every day:\n")[2].partition("\n\n")[0].splitlines()
    assert [line.split()[0] for line in lines] == ["sync", "review", "status"]


def test_status_and_show_know_of_a_promotion_that_waits_on_a_branch(synced):
    lesson_id = lesson_about(synced, "pip")["id"]
    synced("promote", lesson_id, "--branch", "lessons/uv")
    status = synced.json("status")
    assert (status["lessons"]["ready"], status["on_branches"]) == (0, {lesson_id: "lessons/uv"})
    assert "lessons/uv" in synced("show", lesson_id).stdout


def test_status_points_to_an_approved_note_that_needs_wording(cli, vault):
    lesson_id = add_candidate(vault, "Vague", "Not like that.", status="approved", needs_wording=True)
    assert f"promote {lesson_id} --statement" in cli("status").stdout
