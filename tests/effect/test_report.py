import re
from urllib.parse import unquote

from tests.support.history import lesson_about
from tests.support.later import QUIET, REPEAT, day_of, deliver, promote_on, work
from tests.support.promoted import add_promoted
from vaultlearn.effect.report import chart, periods
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.workspace import open_workspace

NOTE = "workshop/Report.md"
CORRECTED = REPEAT[1:]  # without the task, which asked for every day would be a lesson too


def test_a_first_sync_shows_the_repeats_that_came_once_a_lesson_was_ready(cli, vault, tmp_path):
    cli("sync", "--source", work(tmp_path / "logs", range(1, 6), CORRECTED))
    report = cli.json("report")
    assert (report["repeats"], report["repeats_once_ready"]) == (4, 3)
    assert "3 repeats came after the lesson was already ready" in (vault / NOTE).read_text("utf-8")


def test_it_charts_a_promoted_lesson_and_lists_the_week(cli, vault, tmp_path):
    logs = work(work(tmp_path / "logs", [1, 2, 20], CORRECTED), [21], QUIET)
    cli("sync", "--source", logs)
    lesson_id = promote_on(vault, lesson_about(cli, "pip")["id"], 18).id
    retired = add_promoted(vault, "Use tabs.", status="retired", retired=day_of(19))
    deliver(vault, lesson_id, [20, 21])
    report = cli.json("report")
    week = {heading: [entry["id"] for entry in entries] for heading, entries in report["week"].items()}
    assert week == {"new": [], "recurring": [lesson_id], "promoted": [lesson_id], "retired": [retired]}
    assert [period["tokens"] for period in report["periods"]] == [0, 0, 40]
    text = (vault / NOTE).read_text("utf-8")
    assert text.count("```mermaid") == 3
    assert "| 2 of 2 (100%) | 1 of 2 (50%) | unknown | 40 |" in text
    links = re.findall(r"\]\(([^)]+)\)", text)
    assert links
    assert all((vault / "workshop" / unquote(link)).is_file() for link in links)


def test_it_keeps_the_persons_lines_and_is_no_note_of_theirs(cli, vault):
    cli("report")
    with (vault / NOTE).open("ab") as note:
        note.write(b"Ask about this on Friday.\r\n")
    before = (vault / NOTE).read_bytes()
    cli("report")
    assert (vault / NOTE).read_bytes() == before
    with open_workspace(vault) as workspace:
        assert NOTE not in map_vault(workspace).notes


def test_it_never_overwrites_another_note_of_that_name(cli, vault):
    (vault / NOTE).write_text("My own report.")
    assert "Rename or delete" in cli("report", status=1).output
    assert (vault / NOTE).read_text() == "My own report."


def test_a_title_stays_a_label():
    assert 'x-axis ["a b script naïve"]' in chart(['a"] %% `b`\n<script> naïve'], "repeats", [1])


def test_a_long_history_fits_twelve_periods():
    found = periods([day_of(day) for day in range(400)], [], [])
    assert len(found) <= 12
    assert sum(period.sessions for period in found) == 400
