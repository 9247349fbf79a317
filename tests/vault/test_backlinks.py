import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.vault.backlinks import add_backlink, remove_backlinks, retarget_links
from vaultlearn.vault.links import Resolver

LINK = "[[Queues]]"
LINES = ["", "", "# T", "## Related", "## Later", "### Sub", "- [[A]]", "* b", "  more", "text é", "```", "%%", "<!--"]
notes = st.builds(
    lambda start, lines, newline, ends: (start + "\n".join(lines) + "\n" * ends).replace("\n", newline),
    st.sampled_from(["", "\ufeff", "---\na: 1\n---\n", "\ufeff---\n## Related\n---\n"]),
    st.lists(st.sampled_from(LINES), max_size=10),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


def means(target):
    return Resolver(["Library/Queues.md", "A.md"]).resolve("N.md", target) == "Library/Queues.md"


@pytest.mark.parametrize(
    "marked",
    [
        "# T\n\n```\n## Related\n```\n\n## Related\n- [[A]]\n«- [[Queues]]\n»\n## Later\n",
        "## Related\n* [[A]]\n  why\n«* [[Queues]]\n»\nProse.\n\n## Related\n- [[B]]\n",
        "Text\n«\n## Related\n\n- [[Queues]]\n»",
        "\ufeffOne\r\nText«\r\n\r\n## Related\r\n\r\n- [[Queues]]»",
        "## related\n«- [[Queues]]\n»",
    ],
)
def test_where_a_backlink_goes(marked):
    before, added, after = marked.replace("»", "«").split("«")
    assert add_backlink(before + after, LINK, means) == before + added + after


def test_a_note_is_not_linked_twice():
    text = "## Related\n- [[library/queues|q]]\n"
    assert add_backlink(text, LINK, means) == text


@pytest.mark.parametrize("text", ["```\nopen fence", "%% open comment", "<!-- open\n", "%%\n## Related\n- a\n\n%%\n"])
def test_a_link_that_nobody_could_see_is_refused(text):
    assert add_backlink(text, LINK, means) is None


def test_an_item_that_the_person_added_to_is_kept():
    text = "## Related\n\n- [[Queues]], which explains the delay\n"
    assert remove_backlinks(text, means) == text


@given(notes)
def test_a_splice_only_inserts_is_done_once_and_can_be_undone(text):
    linked = add_backlink(text, LINK, means)
    if linked is not None:
        extra = len(linked) - len(text)
        assert any(linked[:cut] + linked[cut + extra :] == text for cut in range(len(text) + 1))
        assert add_backlink(linked, LINK, means) == linked
        assert remove_backlinks(linked, means) == text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[[W/Idea#Why|w]] ![[W/Idea.md]]", "[[L/New idea#Why|w]] ![[L/New idea.md]]"),
        ("| [[W/Idea\\|w]] |", "| [[L/New idea\\|w]] |"),
        ('[w](W/Idea.md#Why "tip") [w](<W/Idea.md>)', '[w](L/New%20idea.md#Why "tip") [w](<L/New idea.md>)'),
        ("[w]\n\n[w]: W/Idea.md\n", "[w]\n\n[w]: L/New%20idea.md\n"),
        ('---\nup: "[[W/Idea]]"\n---\n', '---\nup: "[[L/New idea]]"\n---\n'),
        ("\n- [[W/Idea]]\n~~~\n- [[W/Idea]]\n~~~", "\n- [[L/New idea]]\n~~~\n- [[W/Idea]]\n~~~"),
        ("`[[W/Idea]]` [[W/Idea]]\n```\n[[W/Idea]]\n```", "`[[W/Idea]]` [[L/New idea]]\n```\n[[W/Idea]]\n```"),
    ],
)
def test_a_link_is_retargeted_and_code_is_not(before, after):
    assert retarget_links(before, lambda target: "L/New idea.md" if target.startswith("W/") else None) == after
