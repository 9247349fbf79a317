"""A vault as read at one moment: its files, what its notes link to, and how it writes links."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from vaultlearn.config.vault import Folders
from vaultlearn.model.lesson import LIBRARY_STATUSES
from vaultlearn.model.moments import stamp
from vaultlearn.model.reporting import Reporter
from vaultlearn.model.surroundings import VaultNote
from vaultlearn.vault.backlinks import RELATED
from vaultlearn.vault.files import is_under, list_files
from vaultlearn.vault.library import INDEX_NAME
from vaultlearn.vault.link_style import LinkWriter, detect_style
from vaultlearn.vault.names import name_key
from vaultlearn.vault.obsidian import exclusion_test
from vaultlearn.vault.resolver import Resolver, link_name, note_title
from vaultlearn.vault.scan import ScannedNote, scan_notes


class VaultMap:
    """Reads no note until `notes` is asked for."""

    def __init__(self, root: Path, folders: Folders, cache: Path, reporter: Reporter) -> None:
        self.root = root
        self.folders = folders
        self.files = list_files(root)
        self._cache = cache
        self._reporter = reporter

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(file.path for file in self.files)

    @cached_property
    def link(self) -> LinkWriter:
        return LinkWriter(detect_style(self.root, self.files, self.folders), self.resolver)

    @cached_property
    def notes(self) -> dict[str, ScannedNote]:
        """All but sync copies and the pages that we generate."""
        files = [file for file in self.files if file.is_note and not file.is_sync_copy and not self._is_view(file.path)]
        return scan_notes(self.root, files, self._cache, self._reporter)

    @cached_property
    def searchable(self) -> dict[str, ScannedNote]:
        """The promoted lessons and the person's own notes, less those that they keep out of search."""
        is_excluded = exclusion_test(self.root, self._reporter.warn)
        return {
            path: note
            for path, note in self.notes.items()
            if (note.status == "promoted" if note.lesson_id else not is_excluded(path))
            and not is_under(path, self.folders.workshop)
        }

    def describe(self, path: str) -> VaultNote:
        note = self.notes[path]
        links: dict[str, bool] = {}  # whether the person wrote it
        for link in note.links:
            target = self.resolver.resolve(path, link.target)
            if target and target != path and target in self.notes:
                is_backlink = link.listed_under == RELATED.casefold() and self.notes[target].status in LIBRARY_STATUSES
                is_ours = is_backlink or bool(note.lesson_id and link.listed_under)
                links[target] = links.get(target, False) or not is_ours
        personal = tuple(target for target, is_personal in links.items() if is_personal)
        modified = stamp(datetime.fromtimestamp(max(note.version[1], 0) / 1e9, UTC))
        return VaultNote(path, note_title(path), note.summary, tuple(links), personal, note.lesson_id, modified)

    def linking_by_name(self, paths: Collection[str]) -> list[str]:
        """The notes with a link that has the name of one of `paths`, whichever file it resolves to."""
        names = {link_name(path) for path in paths}
        targets = {target for target, name in self._link_names.items() if name in names}
        return [path for path, note in self.notes.items() if any(link.target in targets for link in note.links)]

    def link_by_alias(self, source: str, target: str) -> str:
        """Obsidian doesn't resolve `[[alias]]`. This is the link that it would have written, or ""."""
        owners = (path for path, note in self.notes.items() if name_key(target) in map(name_key, note.aliases))
        owner = next(owners, None)
        return f"[[{self.link.address(source, owner).removesuffix('.md')}|{target}]]" if owner else ""

    @cached_property
    def _link_names(self) -> dict[str, str]:
        targets = {link.target for note in self.notes.values() for link in note.links}
        return {target: link_name(target) for target in targets}

    def _is_view(self, path: str) -> bool:
        is_index = path.endswith(f"/{INDEX_NAME}") and is_under(path, self.folders.library)
        is_overview = path in (f"{self.folders.workshop}/Inbox.md", f"{self.folders.workshop}/Report.md")
        return is_index or is_overview or is_under(path, self.folders.templates)
