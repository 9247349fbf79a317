import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.vault.files import safe_name
from vaultlearn.workspace.lessons import new_draft
from vaultlearn.workspace.workspace import open_workspace


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("C#: a/b [draft]?", "C a b draft"),
        ("../../out", "out"),
        (".env", "env"),
        ("NUL", "Note NUL"),
        ("con.txt", "Note con.txt"),
        ("???", "Untitled"),
        ("語" * 200, "語" * 40),
        ("Run `make check`.", "Run make check"),
    ],
)
def test_an_unsafe_title_gives_a_portable_name(title, name):
    assert safe_name(title) == name


@given(st.text())
def test_every_name_is_visible_short_and_linkable(title):
    name = safe_name(title)
    assert re.fullmatch(r'(?![. ])[^\\/:*"<>|?#^\[\]%`\x00-\x1f]+(?<![. ])', name)
    assert len(name.encode()) < 130


def test_a_name_is_taken_in_any_case_form_or_folder_and_by_a_placeholder(vault):
    (vault / "Other").mkdir()
    for name in ("Other/retry Budget.md", ".Retry budget 2.md.icloud", "Cafe\u0301.md"):
        (vault / name).touch()
    names = new_draft(open_workspace(vault))
    assert names.claim("Library", "Retry budget") == "Library/Retry budget 3.md"
    assert names.claim("Library", "Retry budget") == "Library/Retry budget 4.md"
    assert names.claim("Library", "caf\u00e9") == "Library/caf\u00e9 2.md"
