"""What must hold for every format."""

import codecs
import json
import random
import re
import sys
import unicodedata

import msgspec
import pytest

from tests.sessions.formats import COMMAND, FOLDER, FORMATS, ID, PROMPT, REPLY
from tests.support.secrets import SECRETS
from vaultlearn.model.session import Reply, ToolCall, Turn
from vaultlearn.sessions.logfile import BROKEN, UNFINISHED, UNKNOWN
from vaultlearn.sessions.read import BUILT_IN, read_log

CORRECTION = "No, always use <button>, not <div>.\nÜbrigens: 日本語 too"
OUTPUT = "no database"
WITHOUT_RESULTS = ("cursor lines", "cursor text", "specstory", "aider")
TEXT_FORMATS = [name for name in FORMATS if "database" not in name]
LINE_FORMATS = [name for name in FORMATS if name.endswith(("lines", "file"))] + ["claude", "codex", "pi", "copilot"]
LINE_FORMATS += ["openviking"]
every_format = pytest.mark.parametrize("name", FORMATS)


def write(name, folder, correction=CORRECTION, output=OUTPUT):
    return FORMATS[name](folder, correction, output)


def only_session(path):
    reading = read_log(path)
    assert reading.cursor.problem == ""
    (session,) = reading.sessions
    return session


def reader_of(name):
    agent, *words = name.split()
    return f"{agent}-database" if agent == "cursor" and "database" in words else agent


def test_every_reader_of_conversations_is_covered():
    assert set(map(reader_of, FORMATS)) == set(BUILT_IN) - {"prompt-history"}


@every_format
def test_gives_the_conversation_in_order(name, tmp_path):
    reading = read_log(write(name, tmp_path))
    assert (reading.cursor.reader, reading.cursor.skipped) == (reader_of(name), {})
    (session,) = reading.sessions
    first, reply, call, second = session.events
    assert [type(event) for event in session.events] == [Turn, Reply, ToolCall, Turn]
    assert (first.text, reply.text, second.text) == (PROMPT, REPLY, CORRECTION)
    assert (call.action, call.subject) == ("shell", COMMAND)
    if name.startswith(WITHOUT_RESULTS):
        assert call.outcome == "unknown"
    else:
        assert call.outcome == "failed"
        assert OUTPUT in call.output


@every_format
def test_names_the_session_and_its_events_wherever_the_file_is(name, tmp_path):
    session = only_session(write(name, tmp_path / "a"))
    assert session.events == only_session(write(name, tmp_path / "b")).events
    assert session.agent == name.split()[0]
    assert session.id == ID or name == "aider"
    assert session.folder.endswith(FOLDER.rpartition("/")[2]) or name == "openviking"
    assert all(re.fullmatch("[0-9a-f]{12}", event.key) for event in session.events)
    assert all(re.fullmatch(r"2026-03-0\dT\d\d:\d\d:\d\d\.\d{3}Z", event.at) for event in session.events)
    assert session.started == "2026-03-02T09:00:00.000Z" or name == "aider"


@every_format
def test_no_secret_comes_through(name, tmp_path):
    everything = "\n".join(secret.text for secret in SECRETS.values()).replace("\r", "")
    session = only_session(write(name, tmp_path, f"never use\n{everything}", everything))
    kept = msgspec.json.encode(session).decode()
    assert "never use" in kept
    assert [shape for shape, secret in SECRETS.items() if secret.leaks_into(kept)] == []


@every_format
def test_injected_text_is_not_the_persons(name, tmp_path):
    session = only_session(write(name, tmp_path, "<system-reminder>Always lint</system-reminder>"))
    assert [turn.text for turn in session.turns] == [PROMPT]


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_reads_the_same_however_it_was_saved(name, tmp_path):
    path = write(name, tmp_path)
    expected, raw = only_session(path), path.read_bytes()
    for way, resaved in {
        "bom": codecs.BOM_UTF8 + raw,
        "crlf": raw.replace(b"\n", b"\r\n"),
        "cr": raw.replace(b"\n", b"\r"),
        "utf-16": raw.decode().encode("utf-16"),
        "blank lines": b"\n\n" + raw.rstrip(b"\n"),
    }.items():
        path.write_bytes(resaved)
        assert only_session(path) == expected, way


@pytest.mark.parametrize("name", LINE_FORMATS)
def test_bad_lines_are_counted_and_passed_over(name, tmp_path):
    path = write(name, tmp_path)
    expected = only_session(path)
    first, *rest = path.read_bytes().splitlines(keepends=True)
    novel = {"type": "hologram", "role": "hologram", "session": ID, "id": "h"}
    bad = [b"\x00\xff\xfe\n", b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}\n", json.dumps(novel).encode() + b"\n"]
    path.write_bytes(b"".join([first, *bad, *rest, first[:20]]))
    reading = read_log(path)
    assert reading.sessions == (expected,)
    assert reading.cursor.skipped == {BROKEN: 2, UNKNOWN: 1, UNFINISHED: 1}


@every_format
def test_damaged_bytes_raise_nothing(name, tmp_path):
    path, dice = write(name, tmp_path), random.Random(name)
    sound = path.read_bytes()
    for _ in range(25):
        start = dice.randrange(len(sound))
        path.write_bytes(sound[:start] + dice.randbytes(dice.randrange(4)) + sound[start + dice.randrange(200) :])
        assert_no_fault(path)


@pytest.mark.parametrize(
    "name", [*LINE_FORMATS, "gemini document", "opencode export", "generic episode", "cline task", "cline session"]
)
def test_a_field_of_any_type_raises_nothing(name, tmp_path):
    path, dice = write(name, tmp_path), random.Random(name)
    is_document = path.suffix == ".json"
    sound = [json.loads(part) for part in ([path.read_text()] if is_document else path.read_text().splitlines())]

    def mutated(value):
        if dice.random() < 0.06:
            return dice.choice([None, True, -1, 1e300, 10**30, "", "\udc80", [], [None], [[]], {}, {"text": 1}])
        if isinstance(value, dict):
            return {key: mutated(each) for key, each in value.items()}
        return [mutated(each) for each in value] if isinstance(value, list) else value

    for _ in range(35):
        path.write_text("".join(json.dumps(mutated(each), indent=2 if is_document else None) + "\n" for each in sound))
        assert_no_fault(path)


def assert_no_fault(path):
    reading = read_log(path)
    assert "raised" not in reading.cursor.problem, path.read_bytes()
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(reading), type=type(reading)) == reading


@every_format
def test_typed_text_is_verbatim(name, tmp_path):
    dice = random.Random(name)
    drawn = (chr(dice.randrange(limit)) for limit in (128, 0x10000, sys.maxunicode) for _ in range(400))
    visible = [letter for letter in drawn if unicodedata.category(letter).startswith(("L", "N", "Po", "So"))]
    typed = "say " + " ".join("".join(dice.choices(visible, k=5)) for _ in range(100)) + " please"
    assert only_session(write(name, tmp_path, typed)).turns[-1].text == typed


@pytest.mark.parametrize("name", LINE_FORMATS)
def test_lines_gathered_into_an_array_read_the_same(name, tmp_path):
    path = write(name, tmp_path)
    expected = only_session(path)
    path.write_text(json.dumps([json.loads(line) for line in path.read_text().splitlines()], indent=2))
    assert only_session(path) == expected


@every_format
def test_a_lesson_that_our_hook_added_to_a_result_is_not_kept(name, tmp_path):
    session = only_session(write(name, tmp_path, output=f"{OUTPUT}\n\n<vaultlearn>\nStart the database\n</vaultlearn>"))
    assert "Start the database" not in repr(session)
    assert session.calls[0].outcome in ("failed", "unknown")
