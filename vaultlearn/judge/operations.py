"""Checks a reply's operations against the logs, and carries them out on the judge's own lessons."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import get_args

from msgspec.structs import asdict, replace

from vaultlearn.judge import replies
from vaultlearn.judge.requests import FOUND_KINDS, TOOL_KINDS, TYPED_KINDS, Passage, Quote, Request, family_of
from vaultlearn.judge.state import (
    ChangeKind,
    JudgeContext,
    Judged,
    Principle,
    SuggestedChange,
    is_borrowed,
    principle_sources,
    word_count,
)
from vaultlearn.model.lesson import mint_id
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import FUNCTION_WORDS, content_words, sentences, stem, words

MAX_STATEMENT_CHARS = 400
MAX_QUOTE_CHARS = 300
PHRASE_WORDS = 3
SUPPORTED_SHARE = 0.2

_ADDRESS = re.compile(r"://|^www\.|\w@\w{1,63}\.\w")
_LITERAL = re.compile(r"^--?[a-z]|^[~$/]|^\.\w|\w\.[a-z]{2}|[|=\\]|&&")
_AROUND = "`'\"“”‘’()[]<>,;:!?"


def cleaned(text: str, limit: int = MAX_STATEMENT_CHARS) -> str:
    return shorten(redact(one_line(text[: 10 * MAX_STATEMENT_CHARS])), limit)


def best_part(text: str, statement: str) -> str:
    """A short text whole, else its sentence nearest to the statement, with a neighbour if that one is short."""
    if len(text) <= MAX_QUOTE_CHARS:
        return text
    wanted = content_words(statement)
    parts = [sentence for piece in text.split(" … ") for sentence in sentences(piece)] or [text]
    scores = [len(wanted & content_words(part)) for part in parts]
    first = last = scores.index(max(scores))
    if len(parts[first]) < MAX_QUOTE_CHARS // 2 and len(parts) > 1:
        neighbour = max({max(first - 1, 0), min(first + 1, len(parts) - 1)} - {first}, key=scores.__getitem__)
        first, last = sorted((first, neighbour))
    start = text.index(parts[first])
    quote = text[start : text.index(parts[last], start) + len(parts[last])]
    return shorten(quote if any(scores) else text, 2 * MAX_QUOTE_CHARS)


def invents_address(statement: str, sources: Iterable[str]) -> bool:
    return _has_new(_ADDRESS, statement, sources)


def borrowed_words(statement: str, typed: Sequence[str], untrusted: Iterable[str]) -> set[str]:
    """The stems of the phrases that it shares with untrusted text, but for those that the person typed too."""
    phrases = _phrases(statement)
    shared = {word for text in untrusted for phrase in phrases & _phrases(text) for word in phrase}
    return shared - content_words(" ".join(typed))


def is_supported(statement: str, typed: Sequence[str]) -> bool:
    """Whether the person used a fair share of its words, and every flag, path and address in it."""
    said = content_words(statement)
    shared = said & content_words(" ".join(typed))
    return bool(shared) and len(shared) >= SUPPORTED_SHARE * len(said) and not _has_new(_LITERAL, statement, typed)


def _has_new(pattern: re.Pattern[str], statement: str, sources: Iterable[str]) -> bool:
    known = " ".join(sources).casefold()
    tokens = (token.rstrip(f"{_AROUND}.").lstrip(_AROUND) for token in statement.casefold().split())
    return any(pattern.search(token) and token not in known for token in tokens)


@lru_cache(maxsize=4096)
def _phrases(text: str) -> frozenset[tuple[str, ...]]:
    stems = [stem(word) for word in words(text) if word not in FUNCTION_WORDS]
    spans = (
        stems[start : start + length] for start in range(len(stems)) for length in (PHRASE_WORDS, 2 * PHRASE_WORDS)
    )
    return frozenset(tuple(span) for span in spans if PHRASE_WORDS <= word_count(span) < 2 * PHRASE_WORDS)


MAX_TITLE_CHARS = 70
MAX_TOPICS = 3
_COMMON_FIELDS = frozenset(replies.Routine.__struct_fields__) | {"relied"}
_LITERAL_FIELDS = ("error", "files")

# Why something was dropped.
MALFORMED = "not in the form asked for"
NO_PASSAGE = "cited no passage that was sent"
NO_LESSON = "named no lesson that it could apply to"
INVENTED = "had words that the logs don't bear out"


class _UnfoundedError(Exception):
    """An operation cites nothing that its request held, or says what its sources don't."""


def take_up(request: Request, reply: replies.JudgeReply, context: JudgeContext, judge: str) -> Counter[str]:
    """Returns how many operations and citations were dropped, by reason."""
    operations = _Operations(request, context, judge)
    for operation in reply.operations:
        try:
            operations.carry_out(operation)
        except _UnfoundedError as unfounded:
            operations.dropped[str(unfounded)] += 1
    close(request, context)
    return operations.dropped + Counter({MALFORMED: reply.invalid})


def close(request: Request, context: JudgeContext) -> None:
    """Records that the request needn't be made again."""
    state = context.state
    state.requests.remove(request)
    state.mark_read(request.prompt_name, request.quotes)
    for lesson in filter(None, (state.lessons.get(listed.id) for listed in request.lessons)):
        lesson.tidied |= request.prompt_name in ("tidy", "reconcile")
    if request.prompt_name == "principles":
        for lesson in state.lessons.values():
            lesson.generalised = True
    for principle in filter(None, (state.principles.get(passage.principle) for passage in request.passages)):
        principle.held_out = []


class _Operations:
    def __init__(self, request: Request, context: JudgeContext, judge: str) -> None:
        self.request = request
        self.context = context
        self.state = context.state
        self.judge = judge
        self.dropped: Counter[str] = Counter()
        self.labels = {f"L{number}": listed.id for number, listed in enumerate(request.lessons, 1)}

    def carry_out(self, operation: replies.Operation) -> None:
        match operation:
            case replies.Add():
                self._add(operation)
            case replies.Agree():
                self._answer(operation)
            case replies.Merge():
                self._merge(self._lessons(operation.lessons), self._lesson(operation.into))
            case replies.Reword():
                self._reword(self._lesson(operation.lesson), operation.statement, [])
            case replies.Clash():
                self._clash(self._lesson(operation.lesson), self._lesson(operation.by))
            case replies.Drop():
                self._drop(self._lesson(operation.lesson), cleaned(operation.why))
            case replies.Doubt() if own := self.context.own(self._lesson(operation.lesson)):
                own.holds = "probably" if own.holds == "surely" else "perhaps"
            case replies.Generalise():
                self._generalise(operation)
            case replies.Explain():
                self._explain(operation)

    def _add(self, add: replies.Add) -> None:
        quotes = self._quotes(add.turns, add.statement)
        sources = self._sources(add.turns) if add.kind in ("decision", "discovery") else []
        statement = self._statement(add.statement, quotes, *sources)
        if twin := next(
            (each for each in self.context.known(family_of(add.kind)) if each.statement == statement), None
        ):
            self._agree(twin.id, quotes)
            return
        lesson = Judged(
            id=mint_id(quotes[0].sighting, f"judged {statement}"),
            kind=add.kind,
            statement=statement,
            title=cleaned(add.title or statement, MAX_TITLE_CHARS),
            judge=self.judge,
            when=cleaned(add.when, MAX_TITLE_CHARS) if isinstance(add, replies.Tip) else "",
            holds=add.holds,
            outright=isinstance(add, replies.Rule) and add.outright,
            chore=isinstance(add, replies.Routine) and add.chore,
            topics=[cleaned(topic, MAX_TITLE_CHARS) for topic in add.topics[:MAX_TOPICS] if topic.strip()],
            details=self._details(add, sources),
            quotes=quotes,
        )
        if isinstance(add, replies.JudgedDiscovery):
            relied = set(add.relied) - set(add.turns)
            lesson.relied = self._quotes(relied, statement) if self._passages(relied) else []
        else:
            lesson.borrowed = self._borrowed(statement, quotes)
        if note := self.context.note_for(lesson):
            if note.id in self.context.decided or note.kind in TOOL_KINDS:
                self._agree(note.id, quotes)
                return
            lesson.id, lesson.kind = note.id, note.kind
        self.state.lessons[lesson.id] = lesson

    def _details(self, add: replies.Add, sources: Sequence[str]) -> dict[str, list[str]]:
        """An error and a path must be in the passages letter for letter, since hooks will look for them."""
        seen, details = one_line(" ".join(sources)), {}
        for name, value in asdict(add).items():
            given = [] if name in _COMMON_FIELDS else [value] if isinstance(value, str) else value
            texts = [text for text in map(cleaned, given) if text]
            kept = [text for text in texts if text in seen or name not in _LITERAL_FIELDS]
            kept = [text for text in kept if not invents_address(text, sources)]
            self.dropped[INVENTED] += len(texts) - len(kept)
            if kept:
                details[name] = kept
        return details

    def _answer(self, operation: replies.Agree) -> None:
        lesson_id = self._lesson(operation.lesson)
        own = self.context.collecting(lesson_id)
        quotes = self._quotes(operation.turns, (own or self.context.notes[lesson_id]).statement)
        if own and isinstance(operation, replies.Rely):
            own.relied = _joined(own.relied, quotes)
        elif not isinstance(operation, replies.Contradict | replies.Retire):
            if isinstance(operation, replies.Edit):
                self._reword(lesson_id, operation.statement, quotes)
            if own and own.kind in TYPED_KINDS and own.holds == "perhaps" and _is_second_time(own, quotes):
                own.holds, own.tidied = "probably", False  # it was doubted as a one-off, so it is weighed again
            self._agree(lesson_id, quotes)
        elif own is None:
            retires = isinstance(operation, replies.Retire)
            self._suggest("retire" if retires else "contradict", lesson_id, quotes)
        elif isinstance(operation, replies.Retire):
            own.withdrawn = "You said that it no longer applies."
        else:
            own.against = _joined(own.against, quotes)

    def _agree(self, lesson_id: str, quotes: Sequence[Quote]) -> None:
        if own := self.context.collecting(lesson_id):
            own.quotes = _joined(own.quotes, quotes)
            own.borrowed -= content_words(" ".join(_words([quote for quote in quotes if quote.plain])))
        else:
            self.state.agreed[lesson_id] = _joined(self.state.agreed.get(lesson_id, []), quotes)

    def _reword(self, lesson_id: str, wording: str, quotes: Sequence[Quote]) -> None:
        if own := self.context.own(lesson_id):
            own.statement = self._statement(wording, [*own.quotes, *quotes])
            own.borrowed |= self._borrowed(own.statement, [*own.quotes, *quotes])
            return
        current = self.context.notes[lesson_id].statement
        statement = self._statement(wording, quotes, current)
        if is_borrowed(self._borrowed(statement, quotes, current)):
            raise _UnfoundedError(INVENTED)
        self._suggest("edit", lesson_id, quotes, statement=statement)

    def _merge(self, lesson_ids: Sequence[str], into: str) -> None:
        # A note that the judge may not change can only be the one that stays, and a discovery says more than a tip.
        group = list(dict.fromkeys((into, *lesson_ids)))
        keeper = max(
            group,
            key=lambda each: (
                each in self.context.decided,
                self.context.kind_of(each) == "discovery",
                not self.context.own(each),
            ),
        )
        kind = self.context.kind_of(keeper)
        for lesson_id in (each for each in group if each != keeper):
            if kind is None or self.context.kind_of(lesson_id) not in family_of(kind):
                self.dropped[NO_LESSON] += 1
            elif own := self.context.own(lesson_id):
                own.merged_into, own.withdrawn = keeper, "Another lesson says the same."
                self._agree(keeper, own.quotes)
                if heir := self.context.own(keeper):
                    _inherit(heir, own)
            else:
                self._suggest("merge", lesson_id, [], other=keeper)

    def _clash(self, lesson_id: str, by: str) -> None:
        """Which of the two stands is left to their dates."""
        if lesson_id == by:
            raise _UnfoundedError(NO_LESSON)
        if own := self.context.collecting(lesson_id):
            own.rivals.append(by)
        else:
            later = self.state.lessons[by].quotes if by in self.state.lessons else []
            self._suggest("contradict", lesson_id, later, other=by)
        if rival := self.context.own(by):
            rival.rivals.append(lesson_id)

    def _drop(self, lesson_id: str, why: str) -> None:
        own = self.context.own(lesson_id)
        if own is None:
            raise _UnfoundedError(NO_LESSON)
        own.withdrawn = why or "It holds for one task only."

    def _generalise(self, draft: replies.Generalise) -> None:
        sources = {each.id: each for each in principle_sources(self.context)}
        built_from = [each for each in self._lessons(draft.lessons) if each in sources]
        sightings = [sighting for each in built_from for sighting in self.context.sightings(each)]
        if len(built_from) < 2 or not sightings:
            raise _UnfoundedError(NO_LESSON)
        if any(len({*built_from} & {*other.built_from}) > 1 for other in self.state.principles.values()):
            return
        statement = self._statement(draft.statement, [], *(sources[each].statement for each in built_from))
        shown = {self.state.heir(each) for each in self.labels.values()}
        principle = Principle(
            id=mint_id(sightings[0], f"principle {statement}"),
            statement=statement,
            title=cleaned(draft.title or statement, MAX_TITLE_CHARS),
            judge=self.judge,
            built_from=built_from,
            held_out=[each for each in sources if each not in shown],
        )
        self.state.principles[principle.id] = principle

    def _explain(self, explain: replies.Explain) -> None:
        passage = dict(enumerate(self.request.passages, 1)).get(explain.principle)
        if passage is None or passage.principle not in self.state.principles:
            raise _UnfoundedError(NO_LESSON)
        principle = self.state.principles[passage.principle]
        built_from = {self.state.heir(each) for each in principle.built_from}
        principle.explains = [each for each in self._lessons(explain.lessons) if each not in built_from]

    def _suggest(
        self, action: ChangeKind, lesson_id: str, quotes: Sequence[Quote], statement: str = "", other: str = ""
    ) -> None:
        note = self.context.notes[lesson_id]
        if note.status == "promoted":
            self.state.suggestions.append(SuggestedChange(action, note.id, note.statement, statement, other, quotes))

    def _lesson(self, label: str) -> str:
        lesson_id = self.state.heir(self.labels.get(label.strip().upper(), ""))
        if self.context.kind_of(lesson_id) is None:
            raise _UnfoundedError(NO_LESSON)
        return lesson_id

    def _lessons(self, labels: Sequence[str]) -> list[str]:
        found = []
        for label in labels:
            try:
                found.append(self._lesson(label))
            except _UnfoundedError:
                self.dropped[NO_LESSON] += 1
        return list(dict.fromkeys(found))

    def _passages(self, numbers: Iterable[int]) -> list[Passage]:
        passages = self.request.passages
        return [passages[number - 1] for number in sorted(set(numbers)) if 1 <= number <= len(passages)]

    def _sources(self, numbers: Iterable[int]) -> list[str]:
        return [text for passage in self._passages(numbers) for text in (passage.text, passage.context)]

    def _quotes(self, numbers: Collection[int], statement: str) -> list[Quote]:
        """The ledger's words at each cited passage. Nothing in a reply is ever quoted."""
        cited = self._passages(numbers)
        if not cited:
            raise _UnfoundedError(NO_PASSAGE)
        self.dropped[NO_PASSAGE] += len(set(numbers)) - len(cited)
        return _joined([], [_narrowed(quote, cleaned(statement)) for passage in cited for quote in passage.quotes])

    def _statement(self, wording: str, quotes: Sequence[Quote], *other_sources: str) -> str:
        statement = cleaned(wording)
        if not statement or invents_address(statement, [*other_sources, *_words(quotes)]):
            raise _UnfoundedError(INVENTED)
        return statement

    def _borrowed(self, statement: str, quotes: Sequence[Quote], *trusted: str) -> set[str]:
        untrusted = [passage.context for passage in self.request.passages]
        untrusted += [each.text for each in self.request.passages if not all(quote.plain for quote in each.quotes)]
        for session in {quote.sighting.session for quote in quotes}:
            untrusted += self.context.untrusted_in(session)
        for lesson in filter(None, map(self.context.own, self.labels.values())):
            if is_borrowed(lesson.borrowed) or lesson.kind in FOUND_KINDS:
                untrusted.append(lesson.statement)
        typed = [*trusted, *_words([quote for quote in quotes if quote.plain])]
        return borrowed_words(statement, typed, untrusted)


def _inherit(heir: Judged, merged: Judged) -> None:
    heir.holds = min(heir.holds, merged.holds, key=get_args(replies.Holds).index)
    heir.outright |= merged.outright
    heir.details = merged.details | heir.details if heir.kind == merged.kind else heir.details
    heir.relied, heir.against = _joined(heir.relied, merged.relied), _joined(heir.against, merged.against)
    heir.rivals += merged.rivals


def _is_second_time(lesson: Judged, quotes: Sequence[Quote]) -> bool:
    sessions = {quote.sighting.session for quote in lesson.quotes}
    return len(sessions) == 1 and any(quote.sighting.session not in sessions for quote in quotes)


def _words(quotes: Sequence[Quote]) -> list[str]:
    return [quote.sighting.quote for quote in quotes]


def _narrowed(quote: Quote, statement: str) -> Quote:
    if quote.plain or quote.sighting.role == "tool":
        return quote
    return replace(quote, sighting=replace(quote.sighting, quote=best_part(quote.sighting.quote, statement)))


def _joined(first: Sequence[Quote], second: Sequence[Quote]) -> list[Quote]:
    """One for each turn, oldest first."""
    by_turn = {quote.sighting.turn: quote for quote in (*second, *first)}
    return sorted(by_turn.values(), key=lambda quote: (quote.sighting.at, quote.sighting.turn))
