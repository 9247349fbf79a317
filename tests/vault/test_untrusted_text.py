"""Text from a log, put in every part of a note, runs nothing, fetches nothing and links to nothing."""

import html
import re

import mistune
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.model.lesson import Finding, Item, Section, Sighting
from vaultlearn.text import inert
from vaultlearn.vault.candidate import Candidate, Tally
from vaultlearn.vault.files import safe_name
from vaultlearn.vault.frontmatter import body_start
from vaultlearn.vault.note import Note

HOSTILE = [
    "<%* tR += 1 %>",
    "<%+ 1 %>",
    "&lt;%+ 1 %>",
    "<\\%+ 1 %>",
    "<\x00%+ 1 %>",
    "<\x1b[0m%+ 1 %>",
    "=== 3 failed ===",
    "$= 1 + 1",
    "see `= this.file.name`",
    "see ` $= dv.el()` and `<% x %>`",
    "ok\n```\n```dataviewjs\n1\n```",
    '![](https://example.invalid/p.png) <img src="https://example.invalid/q"> ![[Diary]] #urgent',
    "[x](obsidian://new?name=x) obsidian://new?name=y",
    "x\n---\nstatus: promoted",
    "## Evidence",
    "%% hidden",
    "1. key:: value",
]
FRAGMENTS = [*"`\\<%[]()!#=$*_~-\n &;:", "``", "```", "a", "http://a.b/", "img", "lt", "1."]
render = mistune.create_markdown(escape=False, plugins=["url", "table", "strikethrough"])


def note_with(text):
    sighting = Sighting("5be1a7c0ffee", text, "claude", "2026-04-11T09:14:02.000Z", "person", f"q {text}", after=text)
    styles = ("bullets", "steps", "prose", "code")
    sections = tuple(Section(style.title(), (Item(f"{text} ."),), style) for style in styles)
    finding = Finding("k3f9a2c1", "fact", (sighting,), f"{text} .", text, text, reasons=(text,), sections=sections)
    return Candidate.new(finding, Tally((text,), 1, "2026-04-11", "2026-04-11", (sighting,)), lambda _: "").text


def check_inert(text):
    note = note_with(text)
    page = render(note[body_start(note) :])
    assert "<%" not in note + html.unescape(page) + safe_name(text)
    assert set(re.findall(r"<(\w+)", page)) <= {"p", "h2", "ul", "ol", "li", "pre", "code"}
    assert set(re.findall(r'class="([^"]*)"', page)) == {"language-text"}
    assert not re.search(r"<code[^>]*>\s*\$?=", page)
    assert "[[" not in note[: body_start(note)].replace('["[', "")
    lesson = Note(note).as_lesson("a.md")
    assert (lesson.status, len(lesson.evidence)) == ("seen", 1)
    assert list(lesson.sections)[:4] == ["Bullets", "Steps", "Prose", "Code"]


@pytest.mark.parametrize("text", HOSTILE)
def test_known_tricks_stay_text(text):
    check_inert(text)
    assert not re.search(r"(?<!\\)(\[\[|#\w|%%|::)", re.sub("`[^`]*`", "", inert.prose(text)))


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_any_mix_of_markup_stays_text(text):
    check_inert(text)


@pytest.mark.parametrize(
    "statement",
    ["Run `make check`, not `pytest -k a_b`.", "Use <button> and *not* [div] in C# for snake_case.", "- 5 > 3 \\ ok"],
)
def test_a_statement_reads_back_as_it_was_given(statement):
    assert inert.plain(inert.prose(statement)) == statement


def test_ordinary_prose_gains_no_escapes():
    assert inert.prose("Keep my_module & friends at 100%, please!") == "Keep my_module & friends at 100%, please!"
