"""The agents' lists of past prompts add what no transcript holds, and nothing else."""

import pytest

from benchmarks.logs import read_sessions
from tests.support.intake import Intake
from tests.support.logs import replied, said, write_log, write_records
from vaultlearn.model.times import parse
from vaultlearn.sessions import discover, read
from vaultlearn.sync import ingest

TABS, SPACES = "use tabs in Makefiles", "use spaces in YAML"
START = parse("2026-03-02T09:00:00Z").timestamp()
both_agents = pytest.mark.parametrize("agent", ["claude", "codex"])


@pytest.fixture
def intake(tmp_path):
    return Intake(tmp_path / "vault")


def entry(agent, text, seconds=0, session="s1"):
    if agent == "codex":
        return {"session_id": session, "ts": int(START + seconds), "text": text}
    named = {"sessionId": session} if session else {}
    return {"display": text, "timestamp": int(1000 * (START + seconds)) - 7, "project": "/work/shop-api", **named}


def transcript(folder, agent, *texts):
    return write_log(folder, "s1", 1, [step for text in texts for step in (said(text), replied("Yes."))], agent=agent)


@both_agents
@pytest.mark.parametrize("order", ["ht", "th", "hth"])
def test_each_turn_counts_once_whichever_file_comes_first(intake, tmp_path, agent, order):
    entries = [
        entry(agent, TABS),
        entry(agent, "a rewound slip", 9),
        entry(agent, SPACES, 900),
        entry(agent, TABS, -9e5, "old"),
    ]
    for number, name in enumerate(order):
        log = write_records(tmp_path / f"{number}.jsonl", entries) if name == "h" else transcript(tmp_path, agent, TABS)
        intake(log)
        log.unlink()
    assert intake.turns() == {"old": [TABS], "s1": [TABS, SPACES]}
    assert (intake.projects()["s1"], len(intake.sessions()[1].events)) == ("shop-api", 3)


@both_agents
def test_a_transcript_that_catches_up_replaces_the_recalled_turn(intake, home, agent):
    folder = home / {"claude": ".claude/projects/p", "codex": ".codex/sessions"}[agent]
    write_records(home / f".{agent}/history.jsonl", [entry(agent, TABS), entry(agent, SPACES, 40)])
    for texts in ([TABS], [TABS, SPACES]):
        transcript(folder, agent, *texts)
        intake()
        assert intake.turns() == {"s1": [TABS, SPACES]}
    assert not any(turn.recalled for turn in intake.sessions()[0].turns)


@pytest.mark.parametrize("session", ["", "another id"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_prompt_under_no_id_or_a_wrong_one_is_known_by_its_words_and_time(intake, tmp_path, session, order):
    typed = [("see [Pasted text #1 +9 lines]", 0), (TABS, 40), (TABS, 7200)]
    history = write_records(tmp_path / "history.jsonl", [entry("claude", *each, session) for each in typed])
    for log in [history, transcript(tmp_path, "claude", "see this trace", TABS)][::order]:
        intake(log)
    assert sorted(intake.turns().values()) == [["see this trace", TABS], [TABS]]


def test_only_words_for_the_agent_are_turns(tmp_path):
    typed = [
        "/clear",
        "/model large",
        "!git status",
        "[Pasted text #1 +4 lines]",
        f"/review {TABS}",
        "/etc/hosts is ours",
    ]
    (session,) = read_sessions(write_records(tmp_path / "h.jsonl", [entry("claude", text) for text in typed]))
    assert [(turn.how, turn.text) for turn in session.turns] == [("command", TABS), ("prompt", typed[-1])]


@both_agents
def test_an_excluded_project_does_not_return_through_the_list(intake, tmp_path, agent):
    intake.configure('[projects]\nexclude = ["shop-api"]')
    intake(transcript(tmp_path, agent, TABS), write_records(tmp_path / "history.jsonl", [entry(agent, TABS)]))
    assert intake.turns() == {}


def test_reading_the_list_again_keeps_a_session_whose_transcript_is_gone(intake, tmp_path, monkeypatch):
    history = write_records(tmp_path / "history.jsonl", [entry("claude", TABS)])
    intake(transcript(tmp_path, "claude", TABS), history)
    before = intake.sessions()
    for module in (discover, read, ingest):
        monkeypatch.setattr(module, "PARSER_VERSION", 999)
    assert (intake(history).logs_read, intake.sessions()) == (1, before)


def test_a_lesson_from_prompts_that_name_no_project_is_for_every_project(cli, tmp_path):
    prompt = {"session_id": "x1", "ts": 1772442000, "text": "Never run pytest directly, always use make check."}
    cli("sync", "--source", write_records(tmp_path / "history.jsonl", [prompt]))
    assert [each["scope"] for each in cli.json("list")] == [["*"]]
