import pytest

from vaultlearn.vault.note import Note

HEADER = "---\nkind: fact\nmine: [a,  b] # kept\n---\n"
DIGESTS = "<!-- vaultlearn: status:seen -->\n"


@pytest.mark.parametrize("below", ["", "\nA later thought.\n", "Right below.", "\n```\nleft open\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_digests_stay_where_they_are_among_the_persons_words(below, newline):
    text = f"{HEADER}\nSign it.\n\n## Why\n\nIt bit us.\n\n{DIGESTS}{below}".replace("\n", newline)
    assert Note(text).text == text
    note = Note(text).set_statement("Sign all.")
    note.digests["status"] = "ready"
    assert note.text == text.replace("Sign it.", "Sign all.").replace("status:seen", "status:ready")


def test_words_right_below_the_digests_do_not_join_the_statement():
    text = f"{HEADER}Sign it.\n\n{DIGESTS}My own aside.\n"
    assert (Note(text).statement, Note(text).text) == ("Sign it.", text)


def test_digests_in_a_fence_are_a_quote():
    assert Note(f"{HEADER}```\n{DIGESTS}```\n").digests == {}


def test_a_page_keeps_a_property_that_is_named_like_the_former_digests():
    page = "---\ngenerated: by a script\n---\nText\n"
    assert Note(page).text == page
