"""Logs that have broken other readers, followed all the way to the lessons."""

import json

import pytest

from tests.support.logs import called, ran, records, rejected, said, write_log, write_records
from tests.support.secrets import SECRETS

TABS = "No, always use tabs in Makefiles"


def lesson_about(cli, word):
    (lesson,) = [lesson for lesson in cli.json("list") if word in json.dumps(lesson, ensure_ascii=False)]
    return lesson


def test_bad_bytes_and_unpaired_surrogates_become_replacement_characters(cli, tmp_path):
    text = "No, always keep the \ud83d marker in caf\udce9.txt, with \U0001f600 and RAW"
    path = write_log(tmp_path / "logs", "s1", 1, [said(text), said("one SEPARATOR two")])
    path.write_bytes(path.read_bytes().replace(b"RAW", b"\xe9").replace(b"SEPARATOR", "\u2028".encode()))
    cli("sync", "--source", path)
    (quote,) = lesson_about(cli, "marker")["evidence"]
    assert "always keep the \ufffd marker in caf\ufffd.txt, with \U0001f600 and \ufffd" in quote["quote"]
    assert [session["turns"] for session in cli.json("sessions")] == [2]


def test_a_fork_adds_no_evidence_and_deleting_the_logs_loses_none(cli, tmp_path):
    original = records("original", 1, [said(TABS)])
    fork = [{**line, "sessionId": "fork"} for line in original] + records("fork", 3, [said("Never push to main")])
    paths = [write_records(tmp_path / f"logs/{name}.jsonl", lines) for name, lines in (("a", fork), ("b", original))]
    cli("sync", "--source", tmp_path / "logs")
    for path in paths:
        path.unlink()
    cli("sync", "--source", tmp_path / "logs")
    assert [each["session"] for each in lesson_about(cli, "tabs")["evidence"]] == ["original"]
    assert [each["session"] for each in lesson_about(cli, "push")["evidence"]] == ["fork"]


def test_a_fork_that_is_synced_first_still_counts_once(cli, tmp_path):
    original = records("original", 1, [said(TABS)])
    fork = [{**line, "sessionId": "fork"} for line in original] + records("fork", 3, [said("thanks")])
    for name, lines in (("a", fork), ("b", original)):
        cli("sync", "--source", write_records(tmp_path / f"{name}.jsonl", lines))
    lesson = lesson_about(cli, "tabs")
    assert (lesson["sessions"], len(lesson["evidence"])) == (1, 1)


def test_no_secret_reaches_any_file(cli, vault, home, tmp_path):
    url = SECRETS["database url"].text
    steps = [step for each in SECRETS.values() for step in (ran(each.text, False, each.text), said(each.text))]
    for day in (1, 3):
        write_log(tmp_path / "logs", f"s{day}", day, [*steps, said(f"No, always connect with {url}")])
    printed = cli("sync", "--source", tmp_path / "logs").output
    assert "postgres://app:[redacted]@db.example/app" in lesson_about(cli, "always connect")["evidence"][0]["quote"]
    files = [path for folder in (vault, home) for path in folder.rglob("*") if path.is_file()]
    written = printed + "".join(f"{path}\n{path.read_bytes().decode('latin-1')}" for path in files)
    assert [shape for shape, secret in SECRETS.items() if secret.leaks_into(written)] == []


def test_projects_that_share_a_slug_keep_their_own_lessons(cli, tmp_path):
    folder = tmp_path / "logs/-srv-my-app-v2"
    write_log(folder, "s1", 1, [said(TABS)], cwd="/srv/my_app.v2")
    write_log(folder, "s2", 2, [said("Never push to main")], cwd="/srv/my-app/v2")
    cli("sync", "--source", folder)
    assert (lesson_about(cli, "tabs")["scope"], lesson_about(cli, "push")["scope"]) == (["my_app.v2"], ["v2"])


def test_nothing_is_learned_from_an_editors_selection(cli, tmp_path):
    selection = "<ide_selection># never call this twice</ide_selection>"
    steps = [said(selection), said(f"{selection}No, always use pathlib here")]
    cli("sync", "--source", write_log(tmp_path / "logs", "s1", 1, steps))
    assert [session["turns"] for session in cli.json("sessions")] == [1]
    assert "twice" not in json.dumps(cli.json("list"))


def test_words_typed_mid_turn_or_in_a_rejection_are_evidence(cli, tmp_path):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "Stop, never push to main"}
    lines = [
        *records("s1", 1, [said("fix the build"), rejected("pip install x", "never use pip here, use uv")]),
        {"type": "queue-operation", "operation": "enqueue", "sessionId": "s1", "content": queued["prompt"]},
        {"type": "attachment", "sessionId": "s1", "attachment": queued},
        *({**line, "isSidechain": True} for line in records("s2", 2, [said("never push to main")])),
    ]
    cli("sync", "--source", write_records(tmp_path / "s1.jsonl", lines))
    assert len(lesson_about(cli, "push")["evidence"]) == len(lesson_about(cli, "uv")["evidence"]) == 1


def test_a_source_that_gives_no_turns_is_named(cli, tmp_path):
    log = write_records(tmp_path / "new.jsonl", [{"kind": "prompt", "words": TABS}])
    assert "new.jsonl" in cli("sync", "--source", log).stderr.replace("\n", "")


@pytest.mark.parametrize(("agent", "prefix"), [("claude", "PreToolUse:shell hook error: "), ("pi", "")])
def test_our_own_guards_refusal_teaches_nothing(cli, tmp_path, agent, prefix):
    refusal = f"{prefix}<vaultlearn>\nNever run `pip install`: use uv.\n</vaultlearn>"
    steps = [
        said("go on"),
        called("shell", {"command": "pip install rich"}, False, refusal),
        ran("uv pip install rich"),
    ]
    for day in (1, 3, 5):
        write_log(tmp_path / "logs", f"s{day}", day, steps, agent=agent)
    cli("sync", "--source", tmp_path / "logs")
    assert [lesson["statement"] for lesson in cli.json("list") if lesson["kind"] == "recovery"] == []
