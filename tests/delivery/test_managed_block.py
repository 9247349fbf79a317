import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.delivery.export.managed_block import END, START, with_block
from vaultlearn.errors import VaultlearnError

ONE, TWO = "- Use uv. [k1111111]", "- Use ruff. [k2222222]"
LINES = st.lists(st.sampled_from(["", "# Rules", "- tabs", "  ", "naïve 日本語", "```\ncode\n```"]), max_size=6)


@given(LINES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_adding_changing_and_removing_the_block_restores_the_file(lines, newline, encoding):
    original = "\n".join(lines).replace("\n", newline).encode(encoding)
    added = with_block("f", original, ONE)
    assert added.startswith(original)
    assert with_block("f", added, ONE) == added
    changed = with_block("f", added, TWO)
    assert TWO in changed.decode(encoding)
    assert ONE not in changed.decode(encoding)
    assert with_block("f", changed, "") == original


def test_a_file_keeps_its_byte_order():
    original = "\ufeff# Rules\n".encode("utf-16-be")
    assert with_block("f", original, ONE).decode("utf-16-be").startswith(f"\ufeff# Rules\n\n{START}")


def test_bytes_that_are_not_utf8_survive():
    assert with_block("f", b"caf\xe9\n", ONE).startswith(b"caf\xe9\n")


def test_a_block_that_was_moved_up_stays_there():
    block = with_block("f", None, ONE)
    assert with_block("f", b"top\n\n" + block + b"\nend\n", TWO) == b"top\n\n" + with_block("f", None, TWO) + b"\nend\n"


def test_markers_shown_in_a_code_fence_are_not_the_block():
    original = f"```\n{START}\n```\n".encode()
    assert with_block("f", original, ONE).startswith(original)


def test_a_line_wrapped_by_a_formatter_is_still_ours():
    wrapped = with_block("f", None, ONE).replace(b"Use uv.", b"Use\n  uv.")
    assert with_block("f", wrapped, ONE) == with_block("f", None, ONE)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"a\n{START}\nb\n", "`start` on line 2"),
        (f"{END}\n{START}\n", "`end` on line 1"),
        (f"{START}\n{END}\n{START}\n{END}\n", "broken vaultlearn markers"),
        (f"{START}\n- my own rule\n{END}\n", "my own rule"),
        ("```sh\nmake\n", "inside a code fence"),
    ],
)
def test_a_file_that_cannot_be_spliced_safely_is_refused(text, problem):
    with pytest.raises(VaultlearnError, match=problem):
        with_block("f", text.encode(), ONE)
