"""Reads each clause with the words that govern it: a heading, a condition, an exception, a retraction or a lead-in."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from vaultlearn.mining.clauses import (
    CONDITION,
    MAX_LINE,
    MAX_LINES,
    gist,
    is_chore_request,
    is_standing_order,
    paragraph_clauses,
)
from vaultlearn.shell.programs import NOUNLIKE, VERBS
from vaultlearn.text.negation import stance
from vaultlearn.text.words import content_words, sentences, words

# unsure: its words may not mean what they would alone. void: it was taken back, or given for the moment only.
DoubtKind = Literal["", "unsure", "void"]

MAX_QUOTE_CHARACTERS = 240  # of a whole turn, and of each neighbour in a longer one
MAX_EXCEPTION_DISTANCE = 2  # in sentences
MAX_LABEL_WORDS = 4

# Patterns that are searched for in every sentence are given it in lower case, which is several times as fast.
_ITEM = re.compile(r"\s*(?:[-*•–—]|\d{1,2}[.)]|[a-z]\))\s")
_PLAIN_HEADING = content_words("""
    rules ground house conventions guidelines preferences notes reminders things points few couple two three general
    important keep mind follow following future forward project repo repository
""")
_OPEN_ORDER = re.compile(
    r"(?:you |we )?(?P<order>(?:(?:must|should|do) ?)?(?:n[o']?t(?: ever)?|never(?: ever)?|always|avoid)(?: \w+){0,2}?)"
    r"(?: do)?(?: any of)?(?: the following| these| this)?(?: things)?",
    re.IGNORECASE,
)
_BARE_ORDER = re.compile(r"(?:you )?(?:(?:must |do ?)n[o']?t|(?:must )?never|always|avoid)(?: ever)?", re.IGNORECASE)
_OPEN_BAN = re.compile(r"\W*(?:you )?(?:(?:must |do ?)n[o']?t|(?:must )?never|avoid)(?: \w+){0,4}:", re.IGNORECASE)
_POINTS_AHEAD = re.compile(r"(?=[tbod])\b(?:the following|below|(?:of|do) these)\b", re.IGNORECASE)
_FORBIDS_ABOVE = re.compile(
    r"^(?=.*(?:\b(?:never|not|avoid|banned|forbidden)|n't)\b).*\b(?:(?:the|of) above|(?:those|these) are|of those\W*$)",
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r"\b(?:if|unless|except|only|when(?:ever)?|until|but|otherwise|as long as|provided)\b", re.I)
_DEPENDENT = re.compile(r"(?:otherwise|in (?:that|which) case|if (?:so|not)|or)\b", re.IGNORECASE)
_LIMIT = re.compile(r"(?:(?:but|well|oh),? )?(?:unless|except|(?:not|only) (?:if|when|for|in|on))\b", re.IGNORECASE)
_EXCEPTION = re.compile(
    rf"^\W?(?:{_LIMIT.pattern}|(?:but|however|though|apart from|other than|as long as|provided|that said)\b)"
    r"|^(?:(?:and )?instead(?! of)|assuming|i mean (?:on|in|for|when|if))\b|(?:, that is|\baside|\bexcepted)\W*$"
    r"|\b(?:exceptions?|exempt|(?:only|doesn'?t|does not) appl(?:y|ies)|applies only|go(?:es)? only for)\b"
    r"|(?:\b(?:is|are)|'s|'re) (?:fine|ok|okay|allowed)\b|^(?:if|when|for|in|on)\b.*\b(?:you (?:can|may)|go ahead)\b"
    # It speaks of the sentence before, and may narrow or undo it.
    r"|^(?=.*\b(?:it|that|this|them)\b)(?=.*(?:\b(?:skip|not|only|if|when)|n't)\b).{1,100}$",
    re.IGNORECASE,
)
_OCCASION = r"(?:session|conversation|chat|task|ticket|issue|pr|change|fix|commit|run|one|time|once|demo|experiment)"
_FOR_THE_MOMENT = re.compile(
    r"\b(?:for now|for the (?:moment|time being)|right now|this (?:time|once)|today|tonight|tomorrow|temporar(?:y|ily)"
    r"|(?:this|the current) (?:session|conversation|chat|morning|afternoon|week|sprint)|one-off"
    r"|(?:until|till) (?:noon|then|lunch|\w{3,6}day|\d|i(?:'m| am| get) back)"
    r"|for the next (?:\w+ )?(?:minute|hour|day)s?"
    rf"|(?:only|just) (?:\w+ )?(?:for|in) this {_OCCASION}|this {_OCCASION} only)\b"
)
_FOR_THIS_TASK = re.compile(rf"\b(?:for|in|during) (?:the rest of )?this {_OCCASION}\b", re.IGNORECASE)
_FOR_GOOD = re.compile(r"\b(?:from now on|going forward|in (?:the )?future|not (?:just|only))\b", re.IGNORECASE)
_RETRACTION = re.compile(
    r"\b(?:i meant|(?:sorry|oops|no),? i mean|(?:scratch|strike|cancel) that|never ?mind|on second thoughts?|kidding"
    r"|(?:ignore|forget|disregard) (?:that|it|what i|the above|my last)|take (?:that|it) back|changed my mind"
    r"|i was wrong|my (?:bad|mistake)|(?:sorry|oops),? wrong"
    r"|(?:actually|wait),? (?:no|wait)|no,? wait|correction:)"
    r"|^\*\w+$|(?:^|, )(?:actually|oops|sorry|wait),? (?:use|don'?t|make)\b"
)
# After a sentence of the same turn, these may undo it or disown it.
_SECOND_THOUGHT = re.compile(
    r"(?:(?:sorry|oops|actually|wait|err?m?),|(?:hm+|oh),? no\b|(?:disregard|ignore)\W*$|do you agree"
    r"|is (?:that|this) (?:right|true|good advice))",
    re.IGNORECASE,
)
_REPORTING = (
    r"(?=[swprt])(?<!\bi )(?<!\bi just )(?<!\bwe )"
    r"(?:says|said|wrote|writes|sent|posted|suggests|thinks|(?:suggested|recommend(?:s|ed))(?= this| that|:))\b"
)
_SOMEONE_ELSES = (
    r"(?:got|received|found|copied|pasted|forwarded|saw|came|(?:this|that)(?: is|'s)|above is) (?:\S+ ){0,5}from "
    r"(?:an?|the|our|my|one of|some\w*)\b"
)
_LEAD_IN = re.compile(
    rf"\b(?=\w)(?:{_SOMEONE_ELSES}|{_REPORTING}(?: (?:me|us))?(?: this| the following)?\W*$"
    r"|here(?:'s| is) (?:what (?!i |we )|(?:an?|the|their|his|her) (?:\w+ )?(?:e?mail|message|post|prompt|reply))"
    r"|(?:translate|summari[sz]e|proofread|reword|rephrase|reply to|respond to) (?:this|the following)\b|^thoughts\b"
    r"|what do you (?:think|make)\b|^(?:i'm )?pasting\b"
    r"|^(?:write|draft) (?:me )?an? (?:\w+ )?(?:prompt|e?mail|letter|post|announcement)\b)"
)
_INTRODUCING = re.compile(r"\b(?:this|these|here|following|below)\b(?! (?:repo|project|codebase))", re.IGNORECASE)
_SETTING = re.compile(r"(?:(?:we|you)(?:'re| are)|this is) (?:now |only )?(?:on|in|working|about|for)\b", re.IGNORECASE)
_LEAD_OUT = re.compile(rf"\b{_SOMEONE_ELSES}", re.IGNORECASE)
_REPORTED = re.compile(rf"\b(?:{_REPORTING}|according to\b)|^[\"“]|[\"“](?:always|never|don'?t)\b", re.IGNORECASE)


class Clause(NamedTuple):
    text: str  # under its heading, if that is part of the order
    place: int  # of its sentence


class _Sentence(NamedTuple):
    text: str
    start: int
    line: int
    is_typed: bool
    is_item: bool
    headings: tuple[str, ...]  # outermost first
    is_adrift: bool  # a "Never:" further up may or may not reach it


class TypedText:
    """A turn's typed lines. The opening of the person's next turn may take them back."""

    def __init__(self, text: str, typed_lines: Collection[str], next_turn: str = "") -> None:
        self._text, self._next_turn = text, next_turn
        self._said = list(_sentences(text, typed_lines)) if typed_lines else []

    def clauses(self) -> Iterator[Clause]:
        for place in _own_places(self._said):
            sentence = self._said[place]
            headed, is_clear = _under_headings(sentence)
            if headed != sentence.text and (is_clear or len(words(sentence.headings[-1])) <= MAX_LABEL_WORDS):
                yield Clause(headed, place)
            elif is_chore_request(sentence.text):  # "commit and push" is one request
                yield Clause(sentence.text, place)
            else:
                yield from (Clause(text, place) for text in paragraph_clauses((sentence.text,)))

    def in_context(self, clause: Clause) -> tuple[str, str, DoubtKind]:
        """Its wording with every condition and exception, its quote with the words around, and any doubt."""
        sentence, exception = self._said[clause.place], _exception_to(self._said, clause.place)
        headed, is_clear = _under_headings(sentence)
        rest = sentence.text.replace(clause.text, "")
        runs_on = rest.startswith((":", " that "))
        is_qualified = headed != sentence.text or runs_on or _QUALIFIER.search(rest) or CONDITION.match(gist(rest))
        wording = headed if is_qualified else clause.text
        return (
            f"{wording.rstrip('.!')}. {exception}" if exception else wording,
            _quote(self._text, self._said, clause.place, exception),
            self._doubt(clause.place, exception) or ("" if is_clear else "unsure"),
        )

    def _doubt(self, place: int, exception: str) -> DoubtKind:
        sentence, following = self._said[place], self._said[place + 1 : place + 2]
        text = " ".join([*sentence.headings, sentence.text, exception])
        is_for_task = _FOR_THIS_TASK.search(text) and (is_standing_order(text) or stance(text).unwanted)
        if self._on_turn == "void" or is_for_task or _is_passing(text):
            return "void"
        if place < self._first_sure and any(_RETRACTION.search(each.text.lower()) for each in following):
            return "void"
        doubts = (
            place < self._first_sure,
            self._on_turn and not _FOR_GOOD.search(text),
            _REPORTED.search(text) or _DEPENDENT.match(text),
            sentence.is_adrift and not stance(sentence.text).unwanted,
            sentence.text.endswith(":") or (_LIMIT.match(sentence.text) and "," not in sentence.text),
            _is_framed(self._said, place),
        )
        return "unsure" if any(doubts) else ""

    @cached_property
    def _first_sure(self) -> int:
        """The place of the first sentence that nothing in it or after it may undo."""
        for place, sentence in reversed(list(enumerate(self._said))):
            if _RETRACTION.search(sentence.text.lower()):
                return place + 1
            if sentence.is_typed and (_SECOND_THOUGHT.match(sentence.text) or _FORBIDS_ABOVE.match(sentence.text)):
                return place
        return 0

    @cached_property
    def _on_turn(self) -> DoubtKind:
        """What "this is only for today" or "scratch that", in a sentence of its own, does to all the rest."""
        afterthought = next(iter(sentences(self._next_turn[:MAX_QUOTE_CHARACTERS])), "")
        if _RETRACTION.search(afterthought.lower()):
            return "void"
        limits = list(filter(_is_passing, (*(each.text for each in self._said if each.is_typed), afterthought)))
        if any(len(content_words(_FOR_THE_MOMENT.sub("", limit.lower()))) <= 1 for limit in limits):
            return "void"
        return "unsure" if any(limit != afterthought for limit in limits) or _LIMIT.match(afterthought) else ""


def _sentences(text: str, typed_lines: Collection[str]) -> Iterator[_Sentence]:
    position, previous, in_list, after_gap, is_adrift = 0, "", False, False, False
    headings: list[tuple[int, str]] = []  # each with the indent of the item that it is, or -1
    for number, whole in enumerate(text.splitlines()[:MAX_LINES]):
        line, is_item = whole[:MAX_LINE].strip().removesuffix("\\"), bool(_ITEM.match(whole))
        # Of a line that runs on into a paste, only the start was typed.
        typed = line if line in typed_lines else max(filter(line.startswith, typed_lines), key=len, default="")
        own = sentences(typed)
        if not (parts := own + sentences(line[len(typed) :].strip())):
            after_gap = True
            continue
        in_same_list = in_list and (is_item or whole[0].isspace())
        if after_gap and not (in_same_list or previous.endswith(":") or _governs(previous)):
            is_adrift |= not in_list and any(_OPEN_BAN.match(heading) for _, heading in headings)
            headings = []
        after_gap = False
        indent = len(whole) - len(whole.lstrip()) if is_item else -1
        if is_item:
            headings = [heading for heading in headings if heading[0] < indent]
            if not (headings or in_list) and previous and (previous[-1] not in ".!?" or stance(previous).unwanted):
                headings = [(-1, previous)]
        in_list = is_item or in_same_list
        for order, part in enumerate(parts):
            part = part[marker.end() :] if (marker := _ITEM.match(part)) else part
            position = text.index(part, position)
            above = tuple(heading for _, heading in headings)
            yield _Sentence(part, position, number, order < len(own), is_item and not order, above, is_adrift)
            is_adrift |= bool(_OPEN_BAN.match(part)) and not part.rstrip("*_").endswith(":")
            position, previous = position + len(part), part
            if part.rstrip("*_").endswith((":", "：")) or _governs(part) or _POINTS_AHEAD.search(part):
                headings = [*(heading for heading in headings if heading[0] < indent), (indent, part)]


@lru_cache(maxsize=256)
def _governs(sentence: str) -> bool:
    """Whether it says nothing without what follows: "Never", "When you are on staging", "Don't do any of these"."""
    core = gist(sentence[:MAX_QUOTE_CHARACTERS])
    if sentence.endswith("?") or _LIMIT.match(core):
        return False
    if _BARE_ORDER.fullmatch(core) or (_OPEN_ORDER.fullmatch(core) and _POINTS_AHEAD.search(core)):
        return True
    if not CONDITION.match(core) or "," in core:
        return False
    said = words(core)
    gives_order = any(word in VERBS - NOUNLIKE and before not in ("you", "we", "i") for before, word in pairwise(said))
    return len(said) <= 2 * MAX_LABEL_WORDS and not (gives_order or is_standing_order(core) or stance(core).unwanted)


def _own_places(said: Sequence[_Sentence]) -> Iterator[int]:
    """Leaves out the lines below "got this from a customer", and those above it where it comes last."""
    if said and said[-1].line > said[0].line and _LEAD_OUT.search(said[-1].text):
        return
    lead = next(
        (sentence for sentence in said[:-1] if sentence.is_typed and _LEAD_IN.search(sentence.text.lower())), None
    )
    for place, sentence in enumerate(said):
        if sentence.is_typed and not (lead and sentence.start > lead.start) and not _governs(sentence.text):
            yield place


def _under_headings(sentence: _Sentence) -> tuple[str, bool]:
    """The sentence joined to its headings, and whether that surely says what was meant."""
    text, is_clear = sentence.text, True
    for heading in reversed(sentence.headings):
        core = gist(heading.strip("*_#"))
        rest = text[0].lower() + text[1:] if text[1:2].islower() else text
        if order := _OPEN_ORDER.fullmatch(core):
            is_doubled = stance(text).unwanted and not order["order"].lower().startswith("always")
            is_clear &= (
                not is_doubled and (sentence.is_item or len(sentence.headings) == 1) and not CONDITION.match(text)
            )
            text = f"{order['order']} {rest}"
        elif content_words(core) <= _PLAIN_HEADING and not stance(f"{core} rules").unwanted:
            continue
        elif CONDITION.match(core) and not stance(f"{core} rules").unwanted:
            text = f"{core}, {rest}"
        else:
            text, is_clear = f"{core}: {text}", False
    return text, is_clear


def _is_framed(said: Sequence[_Sentence], place: int) -> bool:
    """Whether it follows "we're on staging", a title, or a line such as "look at this" that may lead to a paste."""
    if place and _SETTING.match(gist(said[place - 1].text)):
        return True
    opening = said[0]
    if opening.line == said[place].line or said[1].line == opening.line or opening.text in said[place].headings:
        return False
    return bool(_INTRODUCING.search(opening.text) or _is_title(opening.text)) and not is_standing_order(opening.text)


def _is_title(line: str) -> bool:
    said = words(gist(line))
    is_label = line[-1].isalpha() and 0 < len(said) <= MAX_LABEL_WORDS and said[0] not in VERBS
    return is_label and not content_words(gist(line)) <= _PLAIN_HEADING


def _exception_to(said: Sequence[_Sentence], place: int) -> str:
    following = said[place + 1 : place + 1 + MAX_EXCEPTION_DISTANCE]
    # An exception below a list may be to any of its items.
    below = next((each for each in said[place:] if each.line > said[place].line and not each.is_item), None)
    for sentence in [*following, *filter(None, [below] if said[place].is_item else [])]:
        if sentence.is_typed and _EXCEPTION.search(sentence.text):
            return sentence.text
    return ""


def _is_passing(text: str) -> bool:
    return bool(_FOR_THE_MOMENT.search(text.lower())) and not _FOR_GOOD.search(text)


def _quote(text: str, said: Sequence[_Sentence], place: int, exception: str) -> str:
    if len(text) <= MAX_QUOTE_CHARACTERS:
        return text.strip()
    own = said[place]
    wanted = [
        each
        for number, each in enumerate(said)
        if number == place
        or each.text in (*own.headings, exception)
        or (abs(number - place) == 1 and each.is_typed and len(each.text) <= MAX_QUOTE_CHARACTERS)
    ]
    quote, position = "", 0
    for sentence in wanted:
        between = text[position : sentence.start]
        quote += (" … " if any(map(str.isalpha, between)) else between) + sentence.text[: 2 * MAX_QUOTE_CHARACTERS]
        position = sentence.start + len(sentence.text[: 2 * MAX_QUOTE_CHARACTERS])
    return (quote + (" …" if text[position:].strip() else "")).strip()
