import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.text import inert
from vaultlearn.vault.frontmatter import BrokenHeaderError, body_start, read_properties
from vaultlearn.vault.note import Note


def set_properties(text, changes):
    return Note(text).set_properties(changes).text


def test_setting_a_property_adds_one_line_and_keeps_the_rest():
    note = '---\nzone: b # keep\nseen: 2026-03-01\nup: "[[Queues]]"\ntags: [x, y]\n---\nText'
    edited = set_properties(note, {"status": "ready"})
    assert edited == note.replace("---\nText", "status: ready\n---\nText")
    assert set_properties(edited, {"status": "ready"}) == edited


@pytest.mark.parametrize(
    "note",
    [
        "---\ntitle: Retry: a story\n---\nSee [[Queues]].\n",
        "---\n- one\n---\nText\n",
        "---\nJust a sentence\n---\nText\n",
        "---\na: 1\nnever closed\n",
        "---\na: 1\na: 2\n---\n",
        "---\na: " + "[" * 20_000 + "\n---\n",
        "---\na: " + "x" * 70_000 + "\n---\n",
    ],
    ids=["invalid", "list", "sentence", "unclosed", "duplicate", "deep", "long"],
)
def test_a_broken_header_is_neither_read_nor_edited(note):
    with pytest.raises(BrokenHeaderError):
        read_properties(note)
    with pytest.raises(BrokenHeaderError):
        set_properties(note, {"status": "ready"})


def test_a_bom_and_crlf_survive_an_edit():
    note = "\ufeff---\r\ntags:\r\n  - x\r\n---\r\nText\r\n"
    assert read_properties(note) == {"tags": ["x"]}
    assert set_properties(note, {"status": "seen"}) == note.replace("x\r\n", "x\r\nstatus: seen\r\n", 1)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("content: a", {"content": "a"}),
        ("handler: a", {"handler": "a"}),
        ("2024: a", {"2024": "a"}),
        ("on: a", {"on": "a"}),
        ("day: 2025-02-30", {"day": "2025-02-30"}),
        ("made: {{date}}", {}),
        ("Status: no", {"status": "no"}),
        ("a: !!python/object/apply:os.getcwd []", {"a": []}),
    ],
)
def test_headers_that_trip_yaml_libraries_are_read(line, expected):
    assert read_properties(f"---\n{line}\n---\n") == expected


@pytest.mark.parametrize("note", ["", "---\n---\n", "---\ntags:\naliases:\n---"])
def test_an_empty_note_has_no_properties(note):
    assert read_properties(note) == {}
    assert read_properties(set_properties(note, {"a": 1})) == {"a": 1}


@pytest.mark.parametrize("value", ["no", "12:30", "0123", "1e3", "a #b", "x: y", "true"])
def test_text_is_quoted_and_keeps_its_type(value):
    note = set_properties("Text\n", {"when": value})
    assert note == f'---\nwhen: "{value}"\n---\nText\n'
    assert read_properties(note) == {"when": value}


def test_a_value_that_the_app_made_a_list_is_the_same_value():
    note = "---\nstatus:\n  - seen\nscope:\n- a\n\n- b\nlast: 1\n---\n"
    assert set_properties(note, {"status": "seen", "scope": ["a", "b"]}) == note
    assert set_properties(note, {"status": "ready", "scope": None}) == "---\nstatus: ready\nlast: 1\n---\n"


def test_a_layout_that_cannot_be_spliced_is_refused():
    with pytest.raises(BrokenHeaderError):
        set_properties('---\n{"status": "seen"}\n---\n', {"status": "ready"})


@given(st.text(), st.lists(st.text(), max_size=3), st.text())
def test_any_text_reads_back_and_leaves_the_body_alone(value, items, body):
    note = f"---\nstatus: seen\n---\n{body}"
    edited = set_properties(note, {"when": value, "scope": items})
    expected = {"when": inert.property_text(value), "scope": [inert.property_text(item) for item in items]}
    assert read_properties(edited) == {"status": "seen", **expected}
    assert edited[body_start(edited) :] == body


@pytest.mark.parametrize("old", ["ready", '"a # b"', "['x', \"y\"]"])
def test_a_comment_after_a_changed_value_stays(old):
    changed = set_properties(f"---\nstatus: {old} # ask Sam\n---\n", {"status": "promoted"})
    assert changed == "---\nstatus: promoted # ask Sam\n---\n"
