import pytest

from vaultlearn.vault.note import Note

HEADER = "---\nid: k0000001\nkind: fact\nstatus: seen\n---\n"
BELOW = "\n\nWhy: it bit us.\n\n## Evidence\n"


@pytest.mark.parametrize(
    ("written", "statement"),
    [
        ("Sign every\ncommit.", "Sign every commit."),
        ("# Commits\n\nSign them.", "Sign them."),
        ("When committing:\n\n- sign it\n- keep it short", "When committing: sign it; keep it short"),
        ("When committing:\n1. Sign it.\n\n2. Push.", "When committing: Sign it. Push."),
        ("Before a push, run:\n\n```sh\nmake fmt\nmake check\n```", "Before a push, run: `make fmt`, `make check`"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_statement_includes_the_list_or_code_that_it_leads_into(written, statement, newline):
    note = f"---\nid: a\n---\n{written}{BELOW}".replace("\n", newline)
    assert Note(note).statement == statement
    reworded = Note(note).set_statement("New.").text
    assert Note(reworded).statement == "New."
    assert reworded.endswith(f"New.{BELOW}".replace("\n", newline))


def test_a_list_that_nothing_leads_into_is_no_part_of_the_statement():
    assert Note("Sign commits.\n\n- asked by security\n").statement == "Sign commits."


ABOVE = [
    "#security #git/signing",
    "tags: #security",
    "%% ask Kim why %%",
    "%%\nA longer aside.\n\n## Not a heading\n%%",
    "<!-- from the retro -->",
    "![[keys.png|200]]",
    "![diagram](keys.png)",
    "[[Home]] > [[Git]]",
    "parent:: [[Git]]\n**Reviewed**:: 2026-02-01",
    "[owner:: platform]",
    "```dataview\nLIST FROM #security\n```",
    "---",
    "# Signing\n#security",
]


@pytest.mark.parametrize("above", ABOVE)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_what_only_files_or_adorns_a_note_is_not_its_statement_and_survives_rewording(above, gap):
    note = f"---\nid: a\n---\n{above}{gap}Sign every commit.{BELOW}"
    assert Note(note).statement == "Sign every commit."
    assert Note(note).set_statement("New.").text == note.replace("Sign every commit.", "New.")


@pytest.mark.parametrize(
    ("written", "statement"),
    [
        ("Sign %% Kim never does %%every commit. <!-- really -->", "Sign every commit."),
        ("%% private %% Sign every commit.", "Sign every commit."),
        ("Sign every\n%% private %%\ncommit.", "Sign every commit."),
        ("Sign every commit. %% an aside\n\nthat goes on %%", "Sign every commit."),
        ("Sign every commit. #security ^rule-1\nsource:: retro", "Sign every commit."),
        ("Sign with [[GPG keys|the team key]]. ![[key.png]] [due:: soon]", "Sign with the team key."),
        ("Use ~~npm~~ pnpm.", "Use pnpm."),
        ("> [!warning] Signing\n> Sign every\n> commit.", "Sign every commit."),
        ("Write `%%` for a percent sign, and `%%d` too.", "Write `%%` for a percent sign, and `%%d` too."),
        ("Use std::move for buffers, as in #42", "Use std::move for buffers, as in #42"),
        ("std::move is for buffers.", "std::move is for buffers."),
        ("[[Git]] hooks are never skipped.", "Git hooks are never skipped."),
    ],
)
def test_a_statement_is_read_as_obsidian_shows_it(written, statement):
    assert Note(written + BELOW).statement == statement


def test_comments_in_a_section_are_left_out_but_not_in_its_code():
    note = "Do it.\n\n## Steps\n\n%% private %%\n```bat\nfor %%f in (*) do echo %%f\n```\n"
    assert Note(HEADER + note).as_lesson("a.md").sections == {"Steps": "```bat\nfor %%f in (*) do echo %%f\n```"}


def test_a_link_or_a_comment_inside_a_statement_is_known_to_be_the_persons():
    assert Note("Sign with [[GPG]].").is_annotated
    assert Note("Sign %% all %% commits.").is_annotated
    assert not Note().set_statement("Sign with [[GPG]] %% now #2 ^x").is_annotated
