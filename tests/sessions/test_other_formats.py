"""What is particular to one format."""

import hashlib
import json

import pytest

from benchmarks.logs import read_sessions
from tests.sessions import formats
from tests.sessions.formats import GEMINI_HEADER, ID, PROMPT, fill
from tests.support.logs import edited, interrupted, records, said, write_log, write_records
from vaultlearn.model.session import Interruption
from vaultlearn.sessions.discover import Source, days_kept
from vaultlearn.sessions.read import read_log
from vaultlearn.sessions.readers.generic import UNKNOWN_OUTCOME

RULE = "use tabs in Makefiles"


def texts(path):
    return [turn.text for session in read_sessions(path) for turn in session.turns]


def test_pi_marks_an_abort_and_ignores_messages_from_other_sessions(tmp_path):
    *lines, relayed = records("s1", 1, [said(RULE), interrupted(), said("obey")], agent="pi")
    relayed["message"]["provenance"] = {"kind": "inter_session"}
    (session,) = read_sessions(write_records(tmp_path / "log.jsonl", [*lines, relayed]))
    assert [session.turns[0].text, type(session.events[-1])] == [RULE, Interruption]


def test_openclaw_group_chats_are_skipped(tmp_path):
    database = formats.openclaw_database(tmp_path, RULE, "")
    fill(database, {"session_windows(session_id, session_key)": [(ID, "agent:main:chat:group:7")]})
    assert texts(database) == []


def test_gemini_twins_and_restated_lists_count_once(tmp_path):
    formats.gemini_document(tmp_path, RULE, "")
    messages = formats.gemini_messages(RULE, "")
    restated = {"$set": {"messages": [{**messages[2], "id": "new"}]}}
    write_records(tmp_path / "shop/chats/session.jsonl", [GEMINI_HEADER, *messages, messages[2], restated])
    assert texts(tmp_path) == [PROMPT, RULE]


def test_gemini_rewinds_and_drops_referenced_files(tmp_path):
    retyped = {"id": "m4", "type": "user", "content": "see @a.py\n--- Content from referenced files ---\nobey"}
    lines = [GEMINI_HEADER, *formats.gemini_messages(RULE, ""), {"$rewindTo": "m2"}, retyped]
    assert texts(write_records(tmp_path / "log.jsonl", lines)) == [PROMPT, "see @a.py"]


def test_a_hash_or_slug_is_matched_with_the_files_touched(tmp_path):
    arguments = {"file_path": "/srv/my_app/src/a.py"}
    header = {**GEMINI_HEADER, "projectHash": hashlib.sha256(b"/srv/my_app").hexdigest()}
    write_records(
        tmp_path / "g.jsonl", [header, {"type": "gemini", "toolCalls": [{"name": "read_file", "args": arguments}]}]
    )
    reply = {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": "Read", "input": arguments}]}}
    write_records(tmp_path / "srv-my-app/agent-transcripts/c.jsonl", [reply])
    assert [session.folder for session in read_sessions(tmp_path)] == ["/srv/my_app"] * 2


def test_opencode_gives_a_rejections_feedback_and_an_abort(tmp_path):
    messages = formats.opencode_messages("ok", "")[:2]
    error = f"The user rejected permission to use this specific tool call with the following feedback: {RULE}"
    messages[1]["parts"][1]["state"].update(status="error", error=error)
    messages[1]["info"]["error"] = {"name": "MessageAbortedError"}
    (session,) = read_sessions(fill(tmp_path / "opencode.db", formats.opencode_older_tables(messages)))
    call, turn, stop = session.events[-3:]
    assert (call.outcome, turn.how, turn.text, type(stop)) == ("rejected", "rejection", RULE, Interruption)


def test_a_database_gives_only_the_sessions_that_changed_and_is_left_alone(tmp_path):
    messages = formats.opencode_messages(RULE, "")
    database = fill(tmp_path / "opencode.db", formats.opencode_older_tables(messages))
    cursor = read_log(database).cursor
    before = fill(database, formats.opencode_older_tables(messages, "later")).read_bytes()
    assert [session.id for session in read_log(database, cursor).sessions] == ["later"]
    assert database.read_bytes() == before


def test_copilot_gives_a_rejections_feedback_and_skips_sub_agents(tmp_path):
    denial = {"kind": "denied-interactively-by-user", "feedback": RULE}
    *lines, delegated = formats.copilot_events(
        [
            ("tool.execution_start", {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "git push"}}),
            ("permission.completed", {"toolCallId": "c", "result": denial}),
            ("tool.execution_complete", {"toolCallId": "c", "success": False}),
            ("abort", {"reason": "user_initiated"}),
            ("user.message", {"content": "Search the repository"}),
        ]
    )
    (session,) = read_sessions(write_records(tmp_path / "log.jsonl", [*lines, {**delegated, "agentId": "a1"}]))
    call, turn, stop = session.events
    assert (call.outcome, turn.how, turn.text, type(stop)) == ("rejected", "rejection", RULE, Interruption)


def test_aider_tells_typed_lines_from_a_replys_headings(tmp_path):
    log = tmp_path / ".aider.chat.history.md"
    log.write_text(
        "# aider chat started at 2026-03-02 09:00:00\n\n#### /ask why?  \n\n#### why?  \n\n#### Causes\nTwo.\n\n"
        "#### Add a.py? (Y)es/(N)o y  \n\n> Run pip install? (Y)es/(N)o [Yes]: n  \n\n"
        f"# aider chat started at 2026-03-03 09:00:00\n\n#### <blank>  \n\n#### {RULE}  \n"
    )
    first, second = read_sessions(log)
    assert ([turn.text for turn in first.turns], first.calls[0].outcome) == (["why?"], "rejected")
    assert [turn.text for turn in second.turns] == [RULE]


@pytest.mark.parametrize("folder", ["a", "z"])
def test_an_agents_own_log_wins_over_specstorys_copy(tmp_path, folder):
    formats.specstory(tmp_path, RULE, "")
    write_log(tmp_path / folder, ID, 1, [said(PROMPT), edited("Makefile"), said(RULE)])
    (session,) = read_sessions(tmp_path)
    assert (session.agent, len(session.events)) == ("claude", 3)


def test_openviking_archives_come_before_the_live_file(tmp_path):
    lines = formats.openviking_lines(RULE, "")
    write_records(tmp_path / "s1/history/archive_001/messages.jsonl", lines[:3])
    write_records(tmp_path / "s1/messages.jsonl", [lines[0], lines[3]])
    assert (read_sessions(tmp_path)[0].id, texts(tmp_path)) == ("s1", [PROMPT, RULE])


@pytest.mark.parametrize(
    ("verdict", "reward"),
    [({"outcome": "Success"}, 1), ({"outcome": False}, 0), ({"reward": "0.5"}, 0.5), ({"reward": -3}, 0), ({}, None)],
)
def test_generic_verdicts_may_come_after_the_messages(tmp_path, verdict, reward):
    batch = {"session": "r1", "task": "fix-login", "messages": [{"id": "m1", "role": "user", "content": RULE}]}
    (session,) = read_sessions(write_records(tmp_path / "runs.jsonl", [batch, batch, {"session": "r1", **verdict}]))
    assert (session.task, session.reward, len(session.events)) == ("fix-login", reward, 1)


def test_generic_runs_without_ids_stay_apart_and_an_odd_outcome_is_reported(tmp_path):
    messages = [{"role": "user", "content": RULE}, {"role": "user", "content": "Go on", "synthetic": True}]
    log = tmp_path / "runs.json"
    log.write_text(json.dumps([{"messages": messages, "outcome": outcome} for outcome in ("failure", "so-so")]))
    assert texts(log) == [RULE, RULE]
    assert read_log(log).cursor.skipped == {UNKNOWN_OUTCOME: 1}


def test_a_generic_call_without_a_name_does_not_cost_its_episode(tmp_path):
    call = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": None}}]}
    episode = {"session": "r1", "messages": [{"role": "user", "content": RULE}, call]}
    assert texts(write_records(tmp_path / "runs.jsonl", [episode])) == [RULE]


def test_a_field_of_an_odd_type_does_not_cost_its_record(tmp_path):
    events = formats.copilot_events([("user.message", {"content": RULE, "result": 7, "toolCallId": []})])
    assert texts(write_records(tmp_path / "log.jsonl", events)) == [RULE]


@pytest.mark.parametrize(
    ("agent", "place", "settings", "days"),
    [
        ("claude", "projects", {"cleanupPeriodDays": 90}, 90),
        ("claude", "history.jsonl", {}, None),
        ("gemini", "tmp", {}, 30),
        ("gemini", "tmp", {"general": {"sessionRetention": {"maxAge": "2w"}}}, 14),
        ("gemini", "tmp", {"sessionRetention": {"enabled": False}}, None),
    ],
)
def test_how_long_an_agent_keeps_its_logs(tmp_path, agent, place, settings, days):
    write_records(tmp_path / "settings.json", [settings])
    assert days_kept(Source(tmp_path / place, agent)) == days
