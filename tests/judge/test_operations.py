"""What each operation does to the workshop, and that the library only ever gets proposals."""

from pathlib import Path

import pytest

from tests.support.history import CHANGESET, UV, contents, edit, lesson_about, teach
from tests.support.judge import USE_UV, add, finds, finds_uv, judged, settle
from tests.support.logs import ran, rejected, replied, said, write_log
from vaultlearn.review.queue import open_proposals
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import open_workspace

LATER = "We have gone back to pip for the docs."
REWORDED = "Use uv in this repo, and pip for the docs."


def answering(operation, **more):
    def reply(question):
        if question.prompt != "turns":
            return {}
        return {operation: [{"lesson": question.lessons("uv")[0], "turns": question.turns(LATER), **more}]}

    return reply


def proposals(vault):
    with open_workspace(vault) as workspace:
        return open_proposals(workspace, read_catalog(workspace))


@pytest.fixture
def lesson(cli, logs):
    settle(cli, logs, finds_uv)
    teach(logs, LATER, [5])
    return judged(cli)[0]


def test_a_local_candidate_keeps_its_note_and_gets_the_judges_wording(cli, logs):
    cli("sync", "--source", logs)
    local = lesson_about(cli, "use uv")
    settle(cli, logs, finds_uv)
    assert [(each["id"], each["statement"]) for each in cli.json("list")] == [(local["id"], USE_UV)]


def test_what_was_judged_stays_so_in_a_sync_without_a_judge(cli, logs):
    teach(logs, CHANGESET, [3, 4, 5])
    cli("sync", "--source", logs)
    assert lesson_about(cli, CHANGESET, "ready", "seen")
    settle(cli, logs, finds_uv)

    teach(logs, UV, [6])
    cli("sync", "--source", logs)

    assert [(each["statement"], each["sessions"]) for each in cli.json("list")] == [(USE_UV, 3)]
    assert lesson_about(cli, CHANGESET)["status"] == "dormant"


def test_the_persons_wording_outlasts_the_judge(cli, logs, vault):
    cli("sync", "--source", logs)
    local = lesson_about(cli, "use uv")
    edit(vault / local["path"], f"\n{local['statement']}\n", "\nOnly uv, please.\n")
    settle(cli, logs, lambda _question: {})
    assert [each["statement"] for each in cli.json("list")] == ["Only uv, please."]


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        (answering("agree"), ("ready", USE_UV, 3)),
        (answering("edit", statement=REWORDED), ("ready", REWORDED, 3)),
        (answering("contradict"), ("seen", USE_UV, 2)),
        (answering("retire"), ("dormant", USE_UV, 2)),
    ],
    ids=["agree", "edit", "contradict", "retire"],
)
def test_an_operation_on_a_candidate(cli, logs, lesson, judge, expected):
    settle(cli, logs, judge)
    after = lesson_about(cli, "use uv")
    assert (after["id"], after["status"], after["statement"], after["sessions"]) == (lesson["id"], *expected)


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        (answering("agree"), []),
        (answering("edit", statement=REWORDED), [("revise", REWORDED)]),
        (answering("contradict"), [("retire", None)]),
        (answering("retire"), [("retire", None)]),
    ],
    ids=["agree", "edit", "contradict", "retire"],
)
def test_an_operation_on_the_library_is_only_proposed(cli, logs, vault, lesson, judge, expected):
    cli("promote", lesson["id"])
    library = contents(vault / "library")
    settle(cli, logs, judge)
    assert [(each.verdict, each.statement) for each in proposals(vault)] == expected
    assert contents(vault / "library") == library


def test_a_rejected_lesson_does_not_return_in_other_words(cli, logs, lesson):
    cli("reject", lesson["id"])

    def judge(question):
        if question.prompt == "tidy":
            return {"merge": [{"lessons": question.lessons("rejected"), "into": question.lessons("(new")[0]}]}
        return finds(LATER, "Keep pip out of everything but the docs.")(question)

    settle(cli, logs, judge)
    assert cli.json("list") == []


def test_one_lesson_under_two_kinds_becomes_one_note(cli, logs):
    teach(logs, "and install it with uv", [3, 4])

    def judge(question):
        if question.prompt == "tidy":
            assert len(question.lessons('" with L')) == 1
            return {"merge": [{"lessons": question.lessons(), "into": question.lessons(USE_UV)[0]}]}
        return finds_uv(question) | finds("uv", "Install with uv.", "routines")(question)

    settle(cli, logs, judge)
    assert [(each["statement"], each["sessions"]) for each in cli.json("list")] == [(USE_UV, 4)]


@pytest.mark.parametrize(("days", "status"), [([1, 2], "seen"), ([1, 2, 3], "ready"), ([1, 9], "ready")])
def test_a_step_that_is_asked_for_twice_in_a_few_days_may_serve_one_task(cli, tmp_path, days, status):
    logs = teach(tmp_path / "close", "refresh the uv lock too", days)
    settle(cli, logs, finds("uv lock", "Refresh the uv lock.", "routines"))
    assert [each["status"] for each in judged(cli)] == [status]


def test_a_routine_waits_unlisted_for_a_second_session(cli, tmp_path):
    logs = teach(tmp_path / "once", "refresh the uv lock", [1])
    settle(cli, logs, finds("uv lock", "Refresh the uv lock.", "routines"))
    assert not judged(cli)

    settle(cli, teach(logs, "and the uv lock too", [2]), finds("uv lock", "Refresh the uv lock.", "routines"))
    assert [each["sessions"] for each in judged(cli)] == [2]


def test_a_doubt_about_a_one_off_is_lifted_when_a_later_sync_finds_it_again(cli, tmp_path):
    logs = teach(tmp_path / "once", "refresh the uv lock", [1])
    settle(cli, logs, finds("uv lock", "Refresh the uv lock.", "routines", holds="perhaps"))

    def agrees(question):
        return {"agree": [{"lesson": "L1", "turns": question.turns("uv lock")}]} if question.prompt == "turns" else {}

    settle(cli, teach(logs, "and the uv lock too", [9]), agrees)
    assert [(each["sessions"], each["status"]) for each in judged(cli)] == [(2, "ready")]


def test_a_doubtful_rule_that_recurs_is_listed_and_not_ready(cli, logs):
    settle(cli, logs, finds("use uv", USE_UV, holds="perhaps"))
    assert [lesson["status"] for lesson in judged(cli)] == ["seen"]


@pytest.mark.parametrize(("outright", "status"), [(True, "ready"), (False, "seen")])
def test_a_rule_said_once_is_ready_only_if_it_was_said_outright(cli, tmp_path, outright, status):
    settle(cli, teach(tmp_path / "once", UV, [1]), finds("use uv", USE_UV, outright=outright))
    assert [lesson["status"] for lesson in judged(cli)] == [status]


@pytest.mark.parametrize(
    ("typed", "statement"),
    [
        ("テストは日本語で書いてください", "テストは日本語で書く。"),
        ("提交前先跑一遍测试\n\n/check -n 2", "提交之前先跑测试。"),
        ("пиши комментарии по-русски", "Пиши комментарии по-русски."),
    ],
)
def test_a_lesson_in_another_language_gets_ready(cli, tmp_path, typed, statement):
    settle(cli, teach(tmp_path / "abroad", typed, [1, 9]), finds(typed[:5], statement, "routines"))
    assert [(each["statement"], each["status"]) for each in judged(cli)] == [(statement, "ready")]


def test_a_chore_is_never_ready(cli, tmp_path):
    logs = teach(tmp_path / "chore", "commit it", [1, 2, 3])
    settle(cli, logs, finds("commit", "Commit the work.", "routines", chore=True))
    assert [(each["statement"], each["status"]) for each in cli.json("list", "--chores")] == [
        ("Commit the work.", "seen")
    ]


@pytest.mark.parametrize("swapped", [False, True])
def test_the_latest_word_wins_whichever_way_the_judge_puts_it(cli, logs, vault, swapped):
    def judge(question):
        if question.prompt == "tidy":
            pair = [*question.lessons(USE_UV), *question.lessons("Use pip")][:: -1 if swapped else 1]
            return {"contradict": [{"lesson": pair[0], "by": pair[1]}]}
        return {"rules": [add(USE_UV, question.turns("use uv")), add("Use pip again.", question.turns(LATER))]}

    settle(cli, teach(logs, LATER, [5]), judge)

    [lesson] = judged(cli)
    assert lesson["statement"] == "Use pip again."
    assert UV in (vault / lesson["path"]).read_text()


def test_a_choice_arrives_with_its_options_and_becomes_a_readable_record(cli, vault, tmp_path):
    offer = f"{'I looked into it. ' * 30}\n1. A table for each tenant\n2. One shared table\n{'Both would work. ' * 30}"
    write_log(tmp_path / "choice", "s", 1, [said("How do we store tenants?"), replied(offer), said("2")])
    record = {"question": "How tenants are stored.", "rejected": ["A table for each tenant"]}

    asked, _ = settle(cli, tmp_path / "choice", finds("2", "Tenants share one table.", "decisions", **record))

    assert '"2" after "[offered] 1. A table for each tenant 2. One shared table"' in asked[0].text
    [decision] = cli.json("list", "--kind", "decision")
    note = (vault / decision["path"]).read_text()
    assert (decision["statement"], decision["needs_wording"]) == ("Tenants share one table.", False)
    assert "## Considered Options\n\n- A table for each tenant" in note


def test_refusals_show_a_preference(cli, tmp_path):
    for day in (1, 2, 3):
        steps = [said(f"Fix invoice {day}"), rejected("git commit -m 'A very long story'", f"shorter message {day}")]
        write_log(tmp_path / "taste", f"s{day}", day, steps)

    asked, _ = settle(cli, tmp_path / "taste", finds("shorter", "Write a shorter commit message.", "preferences"))

    assert "[refused] ran git commit -m 'A very long story'" in asked[0].text
    assert [(each["kind"], each["status"]) for each in judged(cli)] == [("preference", "ready")]


def test_asking_often_to_push_makes_a_skill(cli, vault, tmp_path):
    settle(cli, teach(tmp_path / "push", "push it", [1, 2, 3]), finds("push", "When asked to push, push.", "routines"))
    assert "deliver-as: skill" in (vault / judged(cli)[0]["path"]).read_text().replace('"', "")


def test_commands_are_cut_where_the_failed_and_the_working_one_differ(cli, tmp_path):
    for day in (1, 2):
        long = f"pytest {'tests/unit/test_totals.py ' * 8}"
        failing = [said("test it"), ran(f"{long}--pg", ok=False, output="no database"), ran(f"{long}--sqlite")]
        working = [said("ship it"), ran("make docs"), ran("make wheel"), ran("twine check dist"), replied("Done.")]
        write_log(tmp_path / "tools", f"s{day}", day, failing + working)

    asked, _ = settle(cli, tmp_path / "tools", lambda _question: {})

    [text] = [question.text for question in asked if question.prompt == "commands"]
    assert "--pg error: " in text
    assert '--sqlite"' in text
    assert "ship it => make docs … make wheel … twine check dist" in text


@pytest.mark.parametrize("reaches", [True, False])
def test_a_principle_is_listed_only_if_it_explains_a_lesson_that_its_drafter_never_saw(cli, vault, tmp_path, reaches):
    things = ["flags", "caches", "wrappers", "retries", "aliases", "plugins", "shims", "options", "layers"]
    for day, thing in enumerate(things):
        teach(tmp_path / "many", f"we don't need {thing} yet", [day])

    def judge(question):
        if question.prompt == "turns":
            return {"rules": [add(f"Add no {thing} before the need.", question.turns(thing)) for thing in things]}
        if question.prompt == "principles":
            return {"principles": [{"lessons": question.lessons()[:2], "statement": "Build for today's need."}]}
        if question.prompt == "reach" and reaches:
            return {"explains": [{"principle": 1, "lessons": question.lessons()}]}
        return {}

    asked, _ = settle(cli, tmp_path / "many", judge)

    texts = {question.prompt: question.text for question in asked}
    assert all((thing in texts["principles"]) != (thing in texts["reach"]) for thing in things)
    notes = [(vault / each["path"]).read_text() for each in cli.json("list", "--kind", "principle")]
    assert [note.count("Add no") for note in notes] == ([5] if reaches else [])


def test_forget_leaves_no_word_of_a_session_with_the_judge(cli, logs, vault):
    _, reports = settle(cli, teach(logs, "Keep zebras out.", [3]), finds("zebras", "Keep zebras out of it."))
    cli("forget", "--session", "Keepzebrasou-3")
    settle(cli, logs, finds("zebras", "Keep zebras out of it."))
    left = {**contents(vault), **contents(Path(reports[0]["folder"]).parent)}
    assert not [name for name, content in left.items() if b"zebras out" in content]


def test_a_second_reading_can_doubt_a_lesson_out_of_ready(cli, logs):
    def judge(question):
        if question.prompt == "tidy":
            return {"doubt": [{"lesson": label} for label in question.lessons("Review")]}
        turns = question.turns("review")
        marks = [{"turn": turn, "names": ["review"]} for turn in turns]
        return {"marks": marks, "routines": [add("Review the diff.", turns, "probably")]} | finds_uv(question)

    _, reports = settle(cli, teach(logs, "review the diff", [3, 4]), judge)
    assert {each["statement"]: each["status"] for each in judged(cli)} == {USE_UV: "ready", "Review the diff.": "seen"}
    assert not any(report["dropped"] for report in reports)
