"""`search`: finds turns, replies and notes by keyword and by meaning. It is for the person, never for an agent."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.times import from_epoch
from vaultlearn.search.keywords import MATCH_END, MATCH_START, Document, Entry, EntryType, Filters, KeywordIndex, Query
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.markdown import without_comments
from vaultlearn.text.terminal import one_line, printable, shorten
from vaultlearn.text.words import content_words
from vaultlearn.vault.backlinks import RELATED
from vaultlearn.vault.files import MAX_NOTE_BYTES, VaultFile
from vaultlearn.vault.frontmatter import body_start
from vaultlearn.vault.links import note_title
from vaultlearn.vault.note import LINKS_HEADING, REASONS_HEADING, STUB
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.transcripts import ask_index
from vaultlearn.workspace.workspace import Workspace

Method = Literal["keyword", "meaning"]

MAX_QUERY_CHARACTERS = 2000
MAX_KEYWORDS = 3  # a longer query is taken for a description
OPENING_CHARACTERS = 600
MIN_EMBEDDED_CHARACTERS = {"turn": 12, "reply": 80, "note": 0}  # a shorter reply only announces the next step
UNSEARCHED_SECTIONS = (LINKS_HEADING, RELATED, REASONS_HEADING)  # they are about other notes, or the ranking
CONSIDERED = 30  # of the best by keyword, and of the best by meaning
MIN_COSINE = 0.3
KEYWORD_WEIGHT = 0.3  # what the best match by keyword gains, on the scale of a cosine
REPLY_HANDICAP = 0.2  # replies are ten times as many as turns, and echo their words


class Hit(NamedTuple):
    type: EntryType
    id: str | None
    text: str
    project: str | None
    session: str | None
    at: str | None
    path: str | None
    excerpt: str  # with each match between marks


def find(workspace: Workspace, text: str, filters: Filters, limit: int, *, by: Method | None, wait: bool) -> list[Hit]:
    """Best first. Without `by`, a phrase or a few words that are found together need no search by meaning."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise VaultlearnError(f"The text to search for is over {MAX_QUERY_CHARACTERS:,} characters.", "Shorten it.")
    if not (query := Query(text)).terms:
        raise VaultlearnError("There is no word to search for.", "Give at least one letter or digit.")

    def ask(index: KeywordIndex) -> list[Hit]:
        finder = Finder(workspace, index)
        rows = [] if by == "meaning" else list(index.search(query.every_term, filters, limit))
        is_answered = query.has_phrase or (bool(rows) and len(query.text.split()) <= MAX_KEYWORDS)
        if by == "keyword" or (is_answered and not by and not wait):
            return [finder.hit(row, query.every_term, filters.project) for row in rows]
        rows = finder.by_meaning(query, filters, limit, wait=wait)
        return [finder.hit(row, query.any_term, filters.project) for row in rows]

    return ask_index(workspace, ask)


class Finder:
    """Brings the keyword index up to date with the vault, and answers from it."""

    def __init__(self, workspace: Workspace, index: KeywordIndex) -> None:
        self._workspace = workspace
        self._index = index
        self._vault = map_vault(workspace)
        self._lessons = {lesson.path: lesson for lesson in self._vault.catalog.lessons.values() if _is_current(lesson)}
        index.store("note", self._outdated_notes())

    def by_meaning(self, query: Query, filters: Filters, limit: int, *, wait: bool) -> list[int]:
        """The best by keyword are compared by meaning on the spot, so an answer is good before all is embedded."""
        # These load numpy, which a keyword search does without.
        from vaultlearn.search.index import IndexUnavailableError
        from vaultlearn.workspace.search import GradualIndex

        vectors, count = GradualIndex(self._workspace, "history"), max(limit, CONSIDERED)
        matched = self._index.search(query.any_term, filters, 2 * count)
        texts = self.texts_to_embed()
        among = None if filters == Filters() else texts.keys() & set(map(str, self._index.rows(filters)))
        try:
            [nearest] = vectors.search(texts, [query.text], count, among=among, wait=wait)
        except IndexUnavailableError as error:
            self._workspace.reporter.warn(f"Only texts that share a word with yours were searched. {error}")
            nearest = []
        cosines = {int(row): cosine for row, cosine in nearest if cosine >= MIN_COSINE}
        excerpts = {row: _unmarked(self._index.excerpt(row, query.any_term)) for row in list(matched)[:count]}
        asked, *others = vectors.embedder.embed([query.text, *excerpts.values()])
        for row, vector in zip(excerpts, others, strict=True):
            cosines[row] = max(cosines.get(row, 0.0), float(vector @ asked))
        best = max(matched.values(), default=1.0)

        def score(row: int) -> float:
            is_reply = self._index.entry(row)[1].type == "reply"
            return cosines[row] + KEYWORD_WEIGHT * matched.get(row, 0.0) / best - REPLY_HANDICAP * is_reply

        return sorted(cosines, key=score, reverse=True)[:limit]

    def texts_to_embed(self) -> dict[str, str]:
        """By row, the most useful first. A note has the text that it has for `promote`, and so the same vector."""
        from vaultlearn.workspace.search import text_of

        return {
            str(row): text_of(name, self._vault.notes[name]) if name in self._vault.notes and kind == "note" else text
            for row, kind, name, text in self._index.openings(OPENING_CHARACTERS)
            if len(text) >= MIN_EMBEDDED_CHARACTERS[kind]
        }

    def hit(self, row: int, expression: str, project: str) -> Hit:
        source, entry = self._index.entry(row)
        excerpt = self._index.excerpt(row, expression) or shorten(entry.text, OPENING_CHARACTERS)
        if entry.type != "note":
            named = self._projects.get(source) or None
            return Hit(entry.type, entry.id, entry.text, named, source, entry.at, None, excerpt)
        if not (lesson := self._lessons.get(source)):
            return Hit("note", None, one_line(_unmarked(excerpt)), None, None, entry.at, source, excerpt)
        names = [name for name in lesson.scope if name != GLOBAL_SCOPE and project.casefold() in ("", name.casefold())]
        named = names[0] if len(names) == 1 else None
        return Hit("note", lesson.id, lesson.statement, named, None, entry.at, source, excerpt)

    @cached_property
    def _projects(self) -> Mapping[str, str]:
        return {summary.id: summary.project for summary in SessionStore(self._workspace.ledger).summaries()}

    def _outdated_notes(self) -> Iterator[tuple[str, str, Document]]:
        wanted = {*self._lessons, *self._vault.searchable}
        files = {file.path: file for file in self._vault.files if file.path in wanted and _is_readable(file)}
        versions = {path: f"{file.size} {file.modified_ns} {file.changed_ns}" for path, file in files.items()}
        for path in self._workspace.reporter.track("Indexing notes", self._index.outdated("note", versions)):
            with suppress(OSError):  # it has just been moved, or is not ours to read
                yield path, versions[path], self._document(files[path])

    def _document(self, file: VaultFile) -> Document:
        text, title = decode_text((self._vault.root / file.path).read_bytes(), "replace"), note_title(file.path)
        modified = from_epoch(file.modified_ns / 1e9)
        body = text[body_start(text) :]
        if not (lesson := self._lessons.get(file.path)):
            names = (title, *self._vault.notes[file.path].aliases)
            return Document(title, (), [Entry("note", "", modified, " … ".join((*names, body)))])
        parts = [] if content_words(title) <= content_words(lesson.statement) else [title]
        parts.append(without_comments(body.partition("\n## ")[0]).strip())
        parts += (section for heading, section in lesson.sections.items() if heading not in UNSEARCHED_SECTIONS)
        parts += dict.fromkeys(each.quote for each in lesson.evidence)
        at = max((each.at for each in lesson.evidence), default=modified)
        return Document(title, lesson.scope, [Entry("note", lesson.id, at, " … ".join(parts))])


def _is_current(lesson: Lesson) -> bool:
    return lesson.status not in ("rejected", "merged", "retired") and not lesson.properties.get(STUB)


def _is_readable(file: VaultFile) -> bool:
    return not file.placeholder and file.size <= MAX_NOTE_BYTES and printable(file.path) == file.path


def _unmarked(excerpt: str) -> str:
    return excerpt.replace(MATCH_START, "").replace(MATCH_END, "")
