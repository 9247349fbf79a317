"""What is generated from the product stays in step with it."""

import re

import click
import pytest

from scripts import command_reference, example_graph, example_vault
from tests.support.history import contents
from tests.support.shared import REPOSITORY
from vaultlearn.cli.main import cli
from vaultlearn.model.lesson import KINDS


def without_scores(vault):
    """The embedding model's last digits vary with the processor."""
    files = {path: content for path, content in contents(vault).items() if not path.startswith(".obsidian/")}
    return {path: re.sub(rb"(?m)^score: .*", b"", content).decode() for path, content in files.items()}


def test_the_example_vault_is_current(tmp_path):
    rebuilt = without_scores(example_vault.build(tmp_path))
    assert rebuilt == without_scores(example_vault.EXAMPLE), "run scripts/example_vault.py"


def test_the_example_library_has_every_kind_that_needs_no_llm():
    notes = "\n".join(note.decode() for note in contents(example_vault.EXAMPLE / "library").values())
    assert set(re.findall(r"(?m)^kind: (\w+)", notes)) == set(KINDS) - {"preference", "principle"}


def test_the_example_graph_shows_every_kind_of_note():
    graph = example_graph.read_graph(example_vault.EXAMPLE)
    assert {kind for _, kind in graph.nodes(data="kind")} == set(example_graph.COLOURS)


def test_the_command_reference_is_current():
    written = command_reference.PAGE.read_text(encoding="utf-8")
    assert written == command_reference.render(), "run scripts/command_reference.py"


def test_every_command_takes_a_vault_and_gives_json():
    context = click.Context(cli)
    for name in set(cli.list_commands(context)) - {"hook", "mcp"}:
        command = cli.get_command(context, name)
        for leaf in getattr(command, "commands", {name: command}).values():
            assert {"--vault", "--json"} <= {flag for option in leaf.params for flag in option.opts}, name


@pytest.mark.parametrize(
    "page", [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_the_links_in_the_docs_lead_somewhere(page):
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8")) if anchor else [""]
        assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}, target
