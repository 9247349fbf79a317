"""Corrections, routines and facts, from invented logs to notes."""

import json
import os
import subprocess
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.calls import edit, reply, session, turn
from tests.support.cli import Cli
from tests.support.history import CHANGESET, UV, lesson_about
from tests.support.logs import ran, replied, said, write_log
from tests.support.mining import mine_in_memory
from training.examples import read_examples
from training.themes import WEIGHTS, fingerprint
from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.registry import MINERS
from vaultlearn.model.lesson import SAID_KINDS
from vaultlearn.search.embedder import LexicalEmbedder


@pytest.fixture
def say(cli, tmp_path):
    """Says each text in a session of its own, a day after the last, and returns the open lessons after a sync."""
    days = iter(range(100))

    def say(*texts, then=(), **options):
        for text, day in zip(texts, days, strict=False):
            steps = [said(f"Fix the rounding in invoice {day}"), ran("ls"), said(text), *then, replied("Done.")]
            write_log(tmp_path / "logs", f"s{day}", day, steps, **options)
        cli("sync", "--source", tmp_path / "logs")
        return [
            lesson
            for lesson in cli.json("list", "--status", "ready", "--status", "seen")
            if lesson["kind"] in SAID_KINDS
        ]

    return say


def found(*texts, then=()):
    """The same with no vault, best first."""
    sessions = [
        session(day, turn(f"Fix the rounding in invoice {day}"), "ls", turn(text), *then, reply())
        for day, text in enumerate(texts, 1)
    ]
    context = MiningContext({}, {}, LexicalEmbedder(), Thresholds(), "", SimpleNamespace(written_rules=tuple))
    return sorted(mine_in_memory(MINERS["said"], sessions, context), key=lambda each: (not each.ready, -each.score))


def note(cli, lesson):
    return (cli.vault / lesson["path"]).read_text(encoding="utf-8")


def test_the_shipped_weights_are_those_of_the_examples():
    about = json.loads(np.load(WEIGHTS, allow_pickle=False)["about"].tobytes())
    assert about["fingerprint"] == fingerprint(read_examples()), "run: uv run python -m training.themes"


def test_rewordings_of_a_routine_are_one_lesson():
    [lesson] = found("can we add a test for that?", "please add a regression test", "write a test for it too")
    assert (lesson.kind, len(lesson.sightings)) == ("routine", 3)
    assert "test" in lesson.statement


@pytest.mark.parametrize(
    ("text", "kind", "statement"),
    [
        ("No, always use pathlib here", "correction", "Always use pathlib."),
        ("Remember that the reporting database is read-only.", "fact", "The reporting database is read-only."),
        (
            "Remember that everything in `gen/api` is generated from `api.proto`.",
            "fact",
            "Everything in `gen/api` is generated from `api.proto`.",
        ),
    ],
)
def test_a_standing_order_is_ready_at_once(text, kind, statement):
    [lesson] = found(text)
    assert (lesson.kind, lesson.ready, lesson.statement) == (kind, True, statement)


def test_a_request_about_the_task_at_hand_needs_wording():
    [lesson] = found(*["write a regression test that covers it"] * 3)
    assert (lesson.kind, lesson.needs_wording) == ("routine", True)


def test_a_quote_that_is_part_of_a_sentence_shows_the_cut():
    texts = [
        f"rename the {thing} module, then write a regression test that covers it" for thing in ("tax", "mail", "cart")
    ]
    [lesson] = [each for each in found(*texts) if "regression" in each.statement]
    assert (lesson.statement[0], lesson.title[0]) == ("…", "W")


def test_talk_about_the_task_and_pasted_rules_teach_nothing():
    review = "look at this:\n\n## Review\n\nAlways wrap errors. Never use globals."
    assert found(*["make the button blue", "it always crashes on save", "yes, continue", review] * 2) == []


def test_a_burst_on_one_day_is_not_ready(cli, tmp_path):
    for hour in (10, 11, 12):
        write_log(tmp_path / "logs", f"s{hour}", f"2026-03-02T{hour}:00:00", [said(CHANGESET), replied("Done.")])
    cli("sync", "--source", tmp_path / "logs")
    assert lesson_about(cli, "changeset")["status"] == "seen"


@pytest.mark.parametrize(
    "text", ["push the branch", "always push to the review remote", "always run the formatter and push", "deploy it"]
)
def test_a_request_is_no_standing_permission(text):
    [lesson] = found(text, text, text)
    assert lesson.properties["deliver-as"] == "skill"


@pytest.mark.parametrize("text", ["never commit and push on Fridays", "from now on commit messages must be in French"])
def test_a_rule_about_such_a_step_stays_a_rule(text):
    [lesson] = found(text)
    assert "deliver-as" not in lesson.properties


def test_a_specific_rule_outranks_a_more_frequent_request(say):
    first, second = say(*["commit this"] * 5, UV, UV)
    assert "uv" in first["statement"]
    assert second["sessions"] == 5


def test_a_bland_routine_ranks_below_a_rule():
    first, second = found(*["add a test"] * 4, UV, UV)
    assert ("uv" in first.statement, second.statement) == (True, "Add a test.")


def test_opposites_stay_apart_and_the_later_one_leads(say, cli):
    later, earlier = say(*["always use tabs for indentation"] * 2, "never use tabs for indentation")
    assert (later["statement"], later["status"]) == ("Never use tabs for indentation.", "ready")
    assert (earlier["sessions"], earlier["status"]) == (2, "seen")
    assert all("## Conflicts" in note(cli, lesson) for lesson in (later, earlier))
    assert earlier["title"] in note(cli, later)


def test_opposites_in_two_projects_are_no_conflict(say, cli):
    say("always use tabs for indentation")
    lessons = say("never use tabs for indentation", cwd="/work/website")
    assert [lesson["status"] for lesson in lessons] == ["ready", "ready"]


def test_ids_hold_as_the_history_grows(say):
    [first] = say(UV)
    [second] = say("no, use uv and never pip in this repo")
    assert (second["id"], second["sessions"]) == (first["id"], 2)


def test_a_rejected_lesson_does_not_return_in_other_words(say, cli):
    [lesson] = say("update the changelog", "update the changelog")
    cli("reject", lesson["id"])
    assert say("please add a changelog entry", "can you put that in the changelog") == []


def test_verdicts_move_lessons_like_them(say, cli):
    say("always use tabs in Makefiles", "always use tabs in Go templates please", "never log request bodies")
    say("always indent shell scripts with tabs")
    before = lesson_about(cli, "shell scripts")
    cli("reject", lesson_about(cli, "Makefiles")["id"])
    say("make the button blue")
    assert lesson_about(cli, "shell scripts")["score"] < before["score"]


def test_what_the_agent_did_next_tells_a_chore_in_any_language():
    [lesson] = found("schieb das bitte hoch", "envoie tout sur le serveur", then=["git push"])
    assert lesson.properties["chore"]


def write_rules(path, text, when):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode("utf-8-sig"))
    os.utime(path, (datetime.fromisoformat(when).timestamp(),) * 2)


@pytest.mark.parametrize(("written", "ignored"), [("2026-01-01", True), ("2026-06-01", False)])
def test_a_lesson_that_is_written_down_says_so(say, cli, home, written, ignored):
    write_rules(
        home / ".claude" / "CLAUDE.md", "# Rules\r\n\r\n- Use uv, never pip.\r\n- Keep functions small.\r\n", written
    )
    [lesson] = say(UV, UV)
    assert "`~/.claude/CLAUDE.md` says: Use uv, never pip." in note(cli, lesson)
    assert ("the agent is ignoring that rule" in note(cli, lesson)) == ignored


def test_git_dates_a_line_of_a_file_that_was_touched_since(say, cli, tmp_path):
    project = tmp_path / "shop"
    write_rules(project / "AGENTS.md", "Rules:\n- Use uv, never pip.\n", "2026-06-01")
    commit = [
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.com",
        "commit",
        "-m",
        "Add",
        "--date",
        "2026-01-01T12:00",
    ]
    for arguments in (["init"], ["add", "."], commit):
        subprocess.run(["git", *arguments], cwd=project, check=True, capture_output=True)
    [lesson] = say(UV, cwd=project)
    assert "written down by 2026-01-01" in note(cli, lesson)


@pytest.mark.parametrize(
    "text", ["<!-- vaultlearn:start -->\n- Use uv, never pip.\n<!-- vaultlearn:end -->\n", "- Use pip, never uv.\n"]
)
def test_our_own_block_and_an_opposite_line_do_not_count_as_written(say, cli, home, text):
    write_rules(home / ".codex" / "AGENTS.md", text, "2026-01-01")
    [lesson] = say(UV)
    assert "Already written down" not in note(cli, lesson)


def test_a_turn_gives_two_lessons_only_for_two_orders():
    lessons = found("Never use pip, use uv. We use uv in this repo. Always put fixtures in conftest files.")
    assert sorted("uv" in lesson.statement for lesson in lessons) == [False, True]


@pytest.mark.parametrize("at_once", [True, False])
def test_a_common_rule_is_one_lesson_whichever_wordings_are_recognised(say, at_once):
    texts = ["don't remove comments", "stop removing comments", "never remove existing comments"]
    lessons = say(*texts) if at_once else [say(text) for text in texts][-1]
    assert [lesson["sessions"] for lesson in lessons] == [3]


def test_two_clauses_of_a_turn_count_the_same_at_every_sync(say):
    twice = "Don't use pip, use uv. Never use pip in this repo."
    [first] = say(UV, twice)
    again = [say("yes, continue")[0] for _ in range(2)]
    assert {(lesson["statement"], lesson["sessions"]) for lesson in again} == {(first["statement"], 2)}


def test_mining_the_same_turns_again_adds_nothing(say):
    first = say("commit this", "commit it", *["commit the fix, then push it"] * 2)
    assert [lesson["evidence"] for lesson in say("yes, continue")] == [lesson["evidence"] for lesson in first]


def test_refusing_a_routine_is_a_correction():
    [lesson] = found("Don't update the changelog", "no, please don't update the changelog file")
    assert (lesson.kind, lesson.ready) == ("correction", True)


def test_a_rule_that_comes_back_inside_another_task_is_one_lesson():
    [lesson] = found(
        "we always go through the ledger_txn helper when we move money between accounts",
        "refunds should use ledger_txn like everything else, never a plain update",
        then=[edit("src/refunds.py")],
    )
    assert len(lesson.sightings) == 2


def test_rules_that_only_share_everyday_words_stay_apart():
    lessons = found("always put new tests under the spec folder", "always put new icons under the assets folder")
    assert [len(lesson.sightings) for lesson in lessons] == [1, 1]


def test_a_rule_dictated_to_the_instruction_file_is_the_lesson():
    lessons = found("add to AGENTS.md that we never log request bodies", then=[edit("AGENTS.md")])
    assert [lesson.statement for lesson in lessons] == ["Never log request bodies."]


@pytest.mark.parametrize(
    "text",
    [
        "make one tidy commit per package",
        "run the checks and if no issues merge",
        "create a draft PR for the reviewers",
    ],
)
def test_a_request_in_the_persons_own_words_is_no_standing_permission(text):
    [lesson] = found(text, text, text, then=["git status", "git diff", "git log"])
    assert lesson.properties["deliver-as"] == "skill"


@pytest.mark.parametrize("text", ["All dates must be stored in UTC.", "The staging database is read-only."])
def test_a_well_written_line_is_not_taken_for_a_paste(text):
    [lesson] = found(text, text)
    assert lesson.statement == text


def test_a_change_of_mind_in_a_later_sync_takes_the_earlier_note_out_of_ready(say, cli):
    say("Remember that the staging DB is on port 5544.")
    later, earlier = say("Remember that the staging DB is on port 6655.")
    assert ("6655" in later["statement"], later["status"], earlier["status"]) == (True, "ready", "seen")
    assert all("## Conflicts" in note(cli, lesson) for lesson in (later, earlier))


def test_a_rule_taken_back_after_a_sync_leaves_the_inbox(cli, tmp_path):
    steps = [said("Tidy the config"), said("Always indent with tabs."), replied("Noted.")]
    for more, status in (([], "ready"), ([said("oops, I meant spaces")], "dormant")):
        write_log(tmp_path / "logs", "s0", 0, steps + more)
        cli("sync", "--source", tmp_path / "logs")
        assert lesson_about(cli, "tabs")["status"] == status


def test_lessons_are_the_same_at_once_and_day_by_day(say, tmp_path):
    texts = [CHANGESET, UV, "never mock the database", "please add a changeset too", "use pip, never uv, from now on"]
    daily = [say(text) for text in texts][-1]
    at_once = Cli(tmp_path / "other")
    at_once("init", at_once.vault)
    at_once("sync", "--source", tmp_path / "logs")

    def meanings(lessons):
        return sorted((each["id"], each["status"], each["statement"], each["sessions"]) for each in lessons)

    assert len(daily) >= 3
    assert meanings(daily) == meanings(at_once.json("list"))
