import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultlearn.config.settings import Folders
from vaultlearn.model.reporting import Reporter
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.files import safe_name
from vaultlearn.vault.links import LinkStyle, LinkWriter, Resolver, note_links, parse_links, skim_links
from vaultlearn.vault.scan import CACHE_FILE, note_cache

SHELL_TEST = "~~~sh\n[[ -d build ]] && make\n~~~\nUse `[[x]]` or [[Queues]].\n"
STYLES = [LinkStyle(markdown, paths) for markdown in (False, True) for paths in ("shortest", "relative", "absolute")]


@pytest.fixture
def vault_of(tmp_path):
    def build(files, reporter=None):
        for path, content in files.items():
            file = tmp_path / "notes" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return VaultMap(tmp_path / "notes", Folders(), tmp_path / "cache", reporter or Reporter())

    return build


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        (SHELL_TEST, ["Queues"]),
        ("".join(f"> {line}\n" for line in SHELL_TEST.splitlines()), ["Queues"]),
        ("````\n```\n[[A]]\n```\n````\n[[B]]\n", ["B"]),
        ("| a |\n| - |\n| [[Queues\\|the queue]] |\n", ["Queues"]),
        ('---\nup: "[[A]]"\nsee:\n  - "[[B|b]]"\nbad: [[C]]\n---\n', ["A", "B"]),
        ("[a](../L/Slow%20disk.md#Fix) [b](https://example.com/x.md) [c](#Top)", ["../L/Slow disk.md"]),
        ("- a\n    - [[A]]\n\t- [[B]]\n", ["A", "B"]),
        ("[a](<My Note.md>) ![[Plot.png|200]] [[ N #Head#Sub|x]] [[#Top]]", ["My Note.md", "Plot.png", "N"]),
        ("\\[\\[A\\]\\] **[[B_b_]]**\n\n    [[C]]\n\n$$\n[[D]]\n$$\n", ["B_b_"]),
        ("\ufeff# [[A]]\r\n\r\n```\r\n[[B]]\r\n```\r\n[[C]]\r\n", ["A", "C"]),
    ],
)
def test_what_is_a_link(text, targets):
    assert [link.target for link in note_links(text)] == targets


def test_comments_hide_and_math_removes():
    links = parse_links("%% [[A]] %% <!-- [[B]] --> $[[C]]$\n\nCosts $5 for [[D]] or $9.\n")
    assert [(link.target, link.commented) for link in links] == [("A", True), ("D", False)]


@given(st.lists(st.sampled_from([*"[]()`$%<>!#|-\\\n a", "[[", "]]", "```", "---\n", "<!--"]), max_size=60))
def test_any_text_can_be_scanned(pieces):
    assert all(link.target for link in note_links("".join(pieces)))


@given(
    st.lists(
        st.sampled_from([*'[]()`<!#|&:"\\\n a', "[[a]]", "[b](c)", "](", "[a]: c\n", "%20", "http://"]), max_size=20
    )
)
def test_skimming_misses_no_link(pieces):
    if (skimmed := skim_links(body := "".join(pieces))) is not None:
        assert {link.target for link in parse_links(body)} <= {link.target for link in skimmed}


def test_what_only_looks_like_a_link_is_none(vault_of):
    vault = vault_of({"Queues.md": "", "Code.md": "Type `[[Queues]]`.", "Prose.md": "See [[Queues]]."})
    assert [source for source, _ in vault.links_to("Queues.md")] == ["Prose.md"]
    assert vault.describe("Code.md").links == ()


@pytest.mark.parametrize(
    ("source", "target", "meant"),
    [
        ("N.md", "Library/Python 3.12 notes", "Library/Python 3.12 notes.md"),
        ("N.md", "node.js", "node.js.md"),
        ("N.md", "plot.png", "files/plot.png"),
        ("N.md", "plot", None),
        ("N.md", "Map.canvas", "Map.canvas"),
        ("N.md", "Review.base", "Review.base"),
        ("N.md", "Queues.md", "Library/Queues.md"),
        ("N.md", "caf\u00e9", "Cafe\u0301.md"),
        ("archive/N.md", "Setup", "archive/Setup.md"),
        ("other/N.md", "Setup", "a/b/Setup.md"),
        ("Workshop/N.md", "../Library/queues.md", "Library/Queues.md"),
        ("N.md", "/Queues", None),
        ("N.md", "../../Queues", None),
    ],
)
def test_which_file_a_link_means(source, target, meant):
    notes = ["Library/Python 3.12 notes", "node.js", "Library/Queues", "Cafe\u0301", "a/b/Setup", "archive/Setup"]
    paths = [*(f"{note}.md" for note in notes), "files/plot.png", "Map.canvas", "Review.base"]
    assert Resolver(paths).resolve(source, target) == meant


def test_a_note_at_the_root_wins_and_our_links_carry_the_folder():
    resolver = Resolver(["Setup.md", "a/b/Setup.md", "archive/Setup.md"])
    assert {resolver.resolve(source, "Setup") for source in ("archive/N.md", "other/N.md")} == {"Setup.md"}
    assert LinkWriter(LinkStyle(), resolver)("N.md", "archive/Setup.md") == "[[archive/Setup|Setup]]"


@given(
    st.sampled_from(STYLES),
    st.text("aZé語 .#|[]%()'&_-`~", min_size=1),
    st.sampled_from(["", "a/", "a/b c/"]),
    st.booleans(),
)
def test_every_link_that_we_write_resolves(style, title, folder, has_namesake):
    target = f"a/{safe_name(title)}.md"
    resolver = Resolver([target, *([target[2:]] if has_namesake else [])])
    (link,) = parse_links(LinkWriter(style, resolver)(f"{folder}From.md", target))
    assert resolver.resolve(f"{folder}From.md", link.target) == target


@pytest.mark.parametrize("name", ["Plan [1]", "C# tips", "100% (done)", "<% tp %>"])
def test_an_awkward_name_is_still_linked(name):
    resolver = Resolver([f"{name}.md"])
    written = LinkWriter(LinkStyle(), resolver)("From.md", f"{name}.md")
    assert resolver.resolve("From.md", parse_links(written)[0].target) == f"{name}.md"
    assert "<%" not in written


@pytest.mark.parametrize(
    ("app", "note", "written"),
    [
        (None, "[[B]]", "[[My note]]"),
        ("{broken", "[b](./B.md)", "[My note](../y/My%20note.md)"),
        ('{"useMarkdownLinks": false}', "[b](./B.md)", "[[My note]]"),
        ('{"useMarkdownLinks": true}', "[[B]]", "[My note](My%20note.md)"),
        ('{"newLinkFormat": "absolute"}', "[[B]]", "[[y/My note|My note]]"),
    ],
)
def test_the_style_is_the_setting_else_what_the_notes_use(vault_of, app, note, written):
    vault = vault_of({"A.md": note, **({".obsidian/app.json": app} if app else {})})
    assert vault.link("x/From.md", "y/My note.md") == written


def test_an_alias_does_not_resolve_but_is_suggested(vault_of):
    vault = vault_of({"Queues.md": "---\naliases: [Backlog]\n---\n", "N.md": "[[Backlog]]"})
    assert vault.describe("N.md").links == ()
    assert vault.link_by_alias("N.md", "Backlog") == "[[Queues|Backlog]]"


def test_excluded_notes_leave_search_and_stay_link_targets(vault_of):
    reporter, app = Reporter(), json.dumps({"userIgnoreFilters": ["Old/", "/draft$/", "/(/"]})
    files = {".obsidian/app.json": app, "old/x.md": "", "Older/x.md": "[[old/x]]", "workshop/fact/W.md": ""}
    vault = vault_of(files, reporter)
    assert list(vault.searchable) == ["Older/x.md"]
    assert vault.describe("Older/x.md").links == ("old/x.md",)
    assert len(reporter.warnings) == 1


def test_unreadable_notes_stay_link_targets_and_keep_their_body_links(vault_of):
    files = {"Latin.md": b"caf\xe9", "Bad.md": "---\ntitle: Retry: a story\n---\nSee [[Latin]].\n", "N.md": "[[Bad]]"}
    vault = vault_of(files)
    assert [vault.describe(path).links for path in ("Bad.md", "N.md")] == [("Latin.md",), ("Bad.md",)]
    assert [path for path, note in vault.notes.items() if note.problem] == ["Bad.md", "Latin.md"]


def test_a_damaged_cache_of_notes_is_made_again(vault_of):
    file = (first := vault_of({"A.md": "[[B]]", "B.md": ""})).cache.folder / CACHE_FILE
    file.parent.mkdir()
    assert first.notes
    file.write_bytes(b"torn" * 2000)
    note_cache.cache_clear()
    assert vault_of({}).describe("A.md").links == ("B.md",)
    note_cache.cache_clear()
    assert vault_of({}).cache.entries.keys() == {"A.md", "B.md"}


def test_only_a_changed_note_is_parsed_again(vault_of, monkeypatch):
    assert vault_of({"A.md": "[[B]]", "B.md": "[[A]]"}).describe_all()
    parsed = []
    monkeypatch.setattr("vaultlearn.vault.links.parse_links", lambda body: parsed.append(body) or [])
    assert vault_of({"B.md": "Still [[A]]"}).describe_all()[0].links == ("B.md",)
    assert parsed == ["Still [[A]]"]


def test_links_that_we_listed_are_not_the_persons(vault_of):
    lesson = (
        "---\nid: k0000001\nkind: fact\nstatus: promoted\n---\nA fact.\n\nSee [[Mine]].\n\n## Related\n- [[Other]]\n"
    )
    vault = vault_of({"library/L.md": lesson, "Mine.md": "", "Other.md": "## Related\n- [[L]]\n- [[Mine]]\n"})
    assert vault.describe("library/L.md").summary == "A fact."
    assert [vault.describe(path).personal_links for path in ("library/L.md", "Other.md")] == [("Mine.md",)] * 2
