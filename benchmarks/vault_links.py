"""Syncs each history into a vault, promotes its best lessons, and counts the links that resolve.

With --sample it also writes sixty topic and related links, drawn at random, for a reader to judge.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from vaultlearn.admin.demo import demo_vault
from vaultlearn.model.reporting import Reporter
from vaultlearn.review.promote import promote
from vaultlearn.sync.run import sync
from vaultlearn.vault import git
from vaultlearn.vault.backlinks import LINK_ITEM, RELATED
from vaultlearn.vault.catalog import Catalog, VaultMap
from vaultlearn.vault.links import note_links, note_title, whole_link_target
from vaultlearn.vault.note import LINKS_HEADING, TOPICS, link_label
from vaultlearn.workspace.lessons import map_vault, read_catalog

PROMOTIONS = 4
SAMPLE_SIZE = 60


def targets(vault: VaultMap, path: str) -> set[str | None]:
    links = note_links((vault.root / path).read_text(encoding="utf-8"))
    return {vault.resolver.resolve(path, link.target) for link in links}


def figures(vault: VaultMap, catalog: Catalog) -> str:
    candidates = catalog.with_status("seen", "ready", "dormant")
    linked = sum(any(targets(vault, lesson.path)) for lesson in candidates)
    repository = git.Repository(vault.root)
    committed = [path for path in repository.tracked(["."]) if path.endswith(".md")]
    to_ignored = repository.ignored({target for path in committed for target in targets(vault, path) if target})
    pages = [note.page[0] for note in vault.pages.values() if note.page]
    counts = (len(candidates), linked, len(list(vault.dead_links())), len(to_ignored), pages.count("topic"))
    return "".join(f"{count:12}" for count in counts)


def described_links(vault: VaultMap, catalog: Catalog) -> Iterator[str]:
    statements = {lesson.path: lesson.statement for lesson in catalog.lessons.values()}
    for lesson in catalog.lessons.values():
        source = f"From a {lesson.kind}: {lesson.statement}"
        for value in filter(whole_link_target, lesson.list_of(TOPICS)):
            yield f"{source}\nTo the topic page: {link_label(value)}"
        listed = f"{lesson.sections.get(LINKS_HEADING, '')}\n{lesson.sections.get(RELATED, '')}"
        for item in filter(None, map(LINK_ITEM.fullmatch, listed.splitlines())):
            path = vault.resolver.resolve(lesson.path, whole_link_target(item["link"])) or ""
            text = statements.get(path) or f"{note_title(path)}. {vault.notes[path].summary}"
            yield f"{source}\nTo the note: {text}\nReason shown: {item['reason'] or 'that note links here'}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=Path, nargs="+", help="folders of logs")
    parser.add_argument("--sample", type=Path, help="the file to write")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="make the vaults in this folder")
    options = parser.parse_args()
    links: list[str] = []
    print(" " * 16 + "".join(f"{name:>12}" for name in ("candidates", "linked", "dead", "to ignored", "topics")))
    with tempfile.TemporaryDirectory() as scratch:
        for logs in options.histories:
            with demo_vault(Path(options.keep or scratch).resolve() / logs.name, Reporter()) as workspace:
                sync(workspace, [logs], llm="off")
                for lesson in [each for each in read_catalog(workspace).inbox() if not each.needs_wording][:PROMOTIONS]:
                    promote(workspace, lesson.id)
                vault, catalog = map_vault(workspace), read_catalog(workspace)
                print(f"{logs.name:16}{figures(vault, catalog)}", flush=True)
                links += described_links(vault, catalog)
    if options.sample:
        drawn = random.Random(options.seed).sample(links, min(SAMPLE_SIZE, len(links)))
        options.sample.write_text("".join(f"## {n}\n{link}\n\n" for n, link in enumerate(drawn, 1)), encoding="utf-8")
