"""What follows when the person rewords a lesson: a title that fits, and no trace of what they took out."""

import json
from collections.abc import Callable

from vaultlearn.graph.topics import MAX_TOPICS, topic_key, topics_of
from vaultlearn.ledger.evidence import WordingStore
from vaultlearn.mining.phrasing import title_of
from vaultlearn.model.lesson import Lesson
from vaultlearn.search.embedder import find_model
from vaultlearn.text.negation import opposes
from vaultlearn.text.words import content_words, inflections
from vaultlearn.vault import sharing
from vaultlearn.vault.candidate import has_our_title
from vaultlearn.vault.files import safe_name
from vaultlearn.vault.note import TOPICS, Note, link_label
from vaultlearn.vault.pages import TAG
from vaultlearn.workspace.workspace import Workspace

_PREFIXES = ("re", "un", "de")


def taken_out_of(workspace: Workspace, lesson: Lesson, former: str = "") -> sharing.TakenOut:
    """`former` is the statement that was replaced, where the note's digests don't tell."""
    is_reworded = former or lesson.worded_by == "you"
    taken = sharing.taken_out(lesson, former, _dictionary(workspace)) if is_reworded else sharing.TakenOut()
    text = " ".join([lesson.title, *lesson.sections.values(), *(each.quote for each in lesson.evidence)])
    unsaid = content_words(text) - content_words(lesson.statement)
    return taken._replace(stems=taken.stems | WordingStore(workspace.ledger).taken_out_among(lesson.id, unsaid))


def fitting_title(lesson: Lesson, taken: sharing.TakenOut) -> str:
    """One that the person gave stays."""
    statement = sharing.without_home_paths(lesson.statement)
    if not lesson.is_reworded and statement == lesson.statement:
        return lesson.title
    is_ours = has_our_title(lesson) or ("title" not in lesson.digests and taken.is_in(lesson.title))
    fits = content_words(lesson.title) <= content_words(statement) and not opposes(lesson.title, statement)
    return safe_name(title_of(statement)) if is_ours and not fits else lesson.title


def add_topics(note: Note, lesson: Lesson) -> None:
    """Adds those that the statement names, and a tag if the note has none."""
    topics = lesson.list_of(TOPICS)
    known = {topic_key(name) for name in (*map(link_label, topics), *lesson.scope)}
    found = [name for name in topics_of(lesson.statement, lesson.evidence) if topic_key(name) not in known]
    note.set_links({TOPICS: [*topics, *found[: max(0, MAX_TOPICS - len(topics))]]})
    note.properties.setdefault("tags", [f"{TAG}/{lesson.kind}"])


def _dictionary(workspace: Workspace) -> Callable[[str], bool]:
    """Whether the embedding model knows a word, or both of its halves. One that it doesn't is taken for a name."""
    model = find_model(workspace.user.embedding.model)
    if model is None:
        return lambda _word: False
    vocabulary = json.loads(model.tokenizer.read_bytes())["model"].get("vocab", ())
    known = {(entry if isinstance(entry, str) else entry[0]).lstrip("▁Ġ") for entry in vocabulary}

    def is_known(word: str) -> bool:
        return not known.isdisjoint(inflections(word))

    def is_common(word: str) -> bool:
        splits = ((word[:cut], word[cut:]) for cut in range(2, len(word) - 2))
        tails = (tail for head, tail in splits if head in _PREFIXES or (len(head) > 2 and head in known))
        return word.isascii() and (is_known(word) or any(map(is_known, tails)))

    return is_common
