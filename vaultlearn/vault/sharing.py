"""What a lesson's note may carry into git: the quotes that support it, and nothing that the person took out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.model.lesson import SAID_KINDS, Lesson, Sighting
from vaultlearn.shell.programs import VERBS
from vaultlearn.text import inert
from vaultlearn.text.negation import opposes
from vaultlearn.text.redact import PLACEHOLDER
from vaultlearn.text.terminal import shorten
from vaultlearn.text.words import FUNCTION_WORDS, content_words, overlap, stem, words
from vaultlearn.vault.candidate import Candidate, word_digests
from vaultlearn.vault.note import PROJECTS

MAX_QUOTES = 3
MAX_TOOL_PIECES = 3
MAX_TOOL_PIECE_CHARS = 240
MAX_WORDS_IN_A_SMALL_EDIT = 3
MIN_QUOTE_LENGTH = 20  # shorter words turn up in a section without being a quote
CUT = "…"

_HOME = (
    r"(?:(?<![\w.~-])(?:(?:/mnt/[a-z])?/(?:Users|home)/[^\s/`'\"]++|/root\b(?![.-]\w))"
    r"|\b[A-Za-z]:[\\/]++Users[\\/]++[^\s\\/`'\"]++)"
)
_HOME_FOLDER = re.compile(_HOME)
_PATH_FROM_HOME = re.compile(rf"(?:{_HOME}|(?<!\w)~(?=/))(?:[\\/]++[^\s\\/`'\"]++(?=[\\/]++[^\s\\/`'\"]))*+")
# Agents name a project's folder of logs after its path, with dashes.
_HOME_IN_A_NAME = re.compile(r"(?<=/)-(?:Users|home)-[^\s/`'\"]++")
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u9fff]++(?:[-.@:/][^\W\u0e00-\u9fff]++)*+")
_MASKS = re.compile(rf"{re.escape(PLACEHOLDER)}(?: ?{re.escape(PLACEHOLDER)})++")
_INSTRUCTIONS = re.compile(r"(?i)steps|script|variations|fix|what (?:worked|did)")  # headings
_PROSE_OR_CODE = re.compile(r"(?s)(?P<fence>(?P<marks>`{3,}+).*?(?P=marks))|“[^”]*+”|(?P<code>`[^`]*+`)|[^`“]++")
_TOOL_PIECE_END = re.compile(rf"\n|{CUT}|&&")


class TakenOut(NamedTuple):
    """The names and values that a rewording removed, as stems."""

    stems: frozenset[str] = frozenset()
    is_small_edit: bool = False  # a few words were changed, so each was meant

    def is_in(self, text: str) -> bool:
        return bool(self.stems & content_words(text))

    def mask(self, text: str) -> str:
        masked = _TOKEN.sub(lambda token: PLACEHOLDER if self.is_in(token[0]) else token[0], text)
        return _MASKS.sub(PLACEHOLDER, masked) if masked != text else text

    def hide_in(self, note: Candidate) -> None:
        """Masks it in the sections, and drops the properties that hold it. What the person wrote there stays.

        A new statement need not repeat the steps, commands, error and files of its lesson, so only a small edit
        reaches those. It drops a script that it would break.
        """
        write = note.write_section if "statement" in note.digests else note.set_section
        for heading, body in note.sections.items():
            if self.is_in(body) and (self.is_small_edit or not _INSTRUCTIONS.match(heading)):
                lines = [line for line in body.splitlines() if not (re.search(r"\[\[|\]\(", line) and self.is_in(line))]
                masked = _PROSE_OR_CODE.sub(self._masked_piece, "\n".join(lines))
                write(heading, masked.replace(f"{PLACEHOLDER}(", f"{PLACEHOLDER} ("))
        note.drop_values(self.is_in, (PROJECTS,) if self.is_small_edit else (PROJECTS, "error", "files", "paths"))

    def _masked_piece(self, piece: re.Match[str]) -> str:
        if piece["fence"]:
            return "" if self.is_small_edit and self.is_in(piece[0]) else piece[0]
        return piece[0] if piece["code"] and not self.is_small_edit else self.mask(piece[0])


def taken_out(lesson: Lesson, former: str, is_common: Callable[[str], bool]) -> TakenOut:
    """`former` is the statement that was replaced. If neither that nor its digests are known, any name may be."""
    said = "\n".join([former, *(each.quote for each in lesson.evidence)])
    before = set(re.findall("....", word_digests(former) if former else lesson.digests.get("words", "")))
    if former or "words" in lesson.digests:
        text = "\n".join([said, lesson.title, *lesson.sections.values(), *map(str, lesson.properties.values())])
        had = {word for word in set(words(text)) if word_digests(word) in before}
    else:
        had = set(words(f"{said}\n{lesson.title}"))
    kept, names = content_words(lesson.statement), _names_in(said) | _names_in(lesson.title.lower())
    gone = {word for word in had - FUNCTION_WORDS if stem(word) not in kept}
    removed = before - set(re.findall("....", word_digests(lesson.statement)))
    is_small_edit = bool(before) and len(removed) <= min(MAX_WORDS_IN_A_SMALL_EDIT, len(before) // 2)
    meant = {word for word in gone if is_small_edit and not word.endswith(("ly", "ing", "ed"))}
    meant |= {word for word in gone if word in names or not is_common(word)}
    return TakenOut(frozenset(map(stem, meant)), is_small_edit)


def _names_in(text: str) -> set[str]:
    """The words that are written as names and values are: with a capital, a digit or inner punctuation."""
    tokens = _TOKEN.findall(text)
    plain = {token for token in tokens if token.isascii() and token.isalpha() and token.islower()}
    return {word for token in tokens if token.lower() not in plain | VERBS for word in words(token)}


def drop_quotations(note: Candidate, lesson: Lesson) -> None:
    """Drops the sentences, items and properties in which we quoted a log. What the person wrote is theirs to share."""
    for heading, content in note.our_sections().items():
        if "“" in content:
            lines = (
                "".join(line.partition("“")[0].rpartition(". ")[:2]).rstrip() if "“" in line else line
                for line in content.splitlines()
            )
            note.set_section(heading, "\n".join(filter(None, lines)))
    quoting = [name for name, value in note.properties.items() if name == "question" or "“" in str(value)]
    note.set_properties({name: None for name in quoting if name in note.digests})
    said = [" ".join(each.quote.split())[: 3 * MIN_QUOTE_LENGTH] for each in lesson.evidence if each.role == "person"]
    note.drop_items(lambda line: any(quote in inert.plain(line) for quote in said if len(quote) >= MIN_QUOTE_LENGTH))


def without_home_paths(text: str) -> str:
    """With `~` for a home folder, so that a command still works."""
    return _HOME_IN_A_NAME.sub(CUT, _HOME_FOLDER.sub("~", text))


def best_quotes(lesson: Lesson, sightings: Iterable[Sighting], taken: TakenOut) -> list[Sighting]:
    """Those that best support the statement, oldest first. Of equals, the first and the latest are kept."""
    quotes = sorted(shareable_quotes(lesson, sightings, taken), key=lambda each: (each.at, each.turn))
    spoken = [each for each in quotes if each.role == "person"]
    quotes = spoken if spoken and lesson.kind in SAID_KINDS else quotes
    stems = content_words(lesson.statement)

    def support(quote: Sighting) -> tuple[bool, float, bool, str]:
        shared = round(overlap(stems, content_words(quote.quote)), 1)
        return not opposes(lesson.statement, quote.quote), shared, quote is quotes[0], quote.at

    ranked = sorted(quotes, key=support, reverse=True)
    best_of_session = {each.session: each for each in reversed(ranked)}
    best = sorted(ranked, key=lambda each: best_of_session[each.session] is not each)[:MAX_QUOTES]
    return [each for each in quotes if each in best]


def shareable_quotes(lesson: Lesson, sightings: Iterable[Sighting], taken: TakenOut) -> list[Sighting]:
    """Without what the agent had just done, the folders of a home, and tool output that the note is not about."""
    quotes = []
    for sighting in sightings:
        text = _about_the_lesson(lesson, sighting.quote) if sighting.role == "tool" else sighting.quote
        masked = taken.mask(_HOME_IN_A_NAME.sub(CUT, _PATH_FROM_HOME.sub(CUT, text)))
        if 2 * len(masked.replace(PLACEHOLDER, "")) > len(text) or (text and not taken.is_in(text)):
            quotes.append(replace(sighting, quote=masked, after=""))
    return quotes


def _about_the_lesson(lesson: Lesson, output: str) -> str:
    """The lines and commands that hold the lesson's error or one of its commands."""
    named = [lesson.text_of("error"), *re.findall(r"`([^`]++)`", lesson.statement)]
    subjects = list(filter(None, map(content_words, named))) or [content_words(lesson.statement)]
    pieces = [piece.strip() for piece in _TOOL_PIECE_END.split(output) if piece.strip()]
    kept = [piece for piece in pieces if _holds_one_of(subjects, content_words(piece))][:MAX_TOOL_PIECES]
    is_whole = kept == pieces and len(output) <= MAX_TOOL_PIECE_CHARS
    return output if is_whole else f" {CUT} ".join(shorten(piece, MAX_TOOL_PIECE_CHARS) for piece in kept)


def _holds_one_of(subjects: Sequence[frozenset[str]], stems: frozenset[str]) -> bool:
    return any(subject and 3 * len(subject & stems) >= 2 * len(subject) for subject in subjects)
