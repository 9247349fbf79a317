"""Follows choices through time, and words each as a decision record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from vaultlearn.mining.classifier import probability
from vaultlearn.mining.clauses import gist
from vaultlearn.mining.decisions.extract import REVERSING, Choice, is_reference
from vaultlearn.mining.decisions.score import MIN_LISTED_ODDS
from vaultlearn.mining.discoveries.diagnoses import without_markup
from vaultlearn.mining.miner import MiningContext, recurrence, taken_by
from vaultlearn.mining.phrasing import as_instruction, sentence, title_of
from vaultlearn.model.lesson import SAID_KINDS, Finding, Item, Lesson, Section, mint_id
from vaultlearn.model.times import day
from vaultlearn.search.similarity import WordIndex
from vaultlearn.shell.programs import VERBS
from vaultlearn.text.negation import opposes
from vaultlearn.text.words import content_words, overlap, words

MIN_SUBJECT_WORDS = 3
MIN_SAME_OVERLAP = 0.7  # of the words of two choices
MIN_SUBJECT_OVERLAP = 0.4
MAX_COMPARED = 3  # earlier records, of those that share most words with a choice
MAX_SCORE = 0.35  # a decision waits below the lessons that recur
SUPERSEDES, SUPERSEDED_BY = "supersedes", "superseded-by"

# Every decision has some of these, so they say nothing of its subject.
_DECIDING_WORDS = content_words(
    "switch back keep stay stick option move change mind add new plan revert drop remove chose decided later latter"
)
_FRAME = re.compile(
    r"(?:(?:i(?:['’]d| would)?|we(?:['’]ll| will)?) (?:still |just |really )?"
    r"(?:(?:like|want|prefer|need|decided) to|suggest(?: we)?|say(?: we)?|rather(?: we)?|should|can)"
    r"|i['’]d|i would|we['’]ll|we will|how about we|change (?:in|of) plans?[:,]|on second thought,?|agreed?[,.]) ",
    re.IGNORECASE,
)
_SPAN = r"((?:[^,;.!?()\n]|\.\w){2,120})"
_REASON = re.compile(
    rf"\b(?:because|since|given that|so that(?! can | is | will )|that way|as it) {_SPAN}", re.IGNORECASE
)
_TURNED_DOWN = re.compile(rf"(?:\b(?:instead of|rather than|as opposed to)|, not) {_SPAN}", re.IGNORECASE)
_PHRASE_END = re.compile(r"[,;:] | - | — |\bbecause |\bsince ")
_ASIDE = re.compile(r" (?:because|since|so that|as it) .*")
_ASSERTING = re.compile(
    r"(?!(?:but|and|not|please|then|can|instead|i|let['’]?s) )(?:\S+ ){0,6}?"
    r"(?:is|are|it['’]s|makes?|keeps?|gives?|means|needs?|costs?|takes?|has|have|would|won['’]t|can['’]t|too) ",
    re.IGNORECASE,
)
# It still speaks of the moment, or of the speaker.
_UNSETTLED = re.compile(
    r"\b(?:i|me|may ?be|perhaps|current|existing|again|this|these|those|(?:that|the) (?:approach|way|setup|plan))\b"
    r"|\b(?:it|them)$|\.\.",
    re.IGNORECASE,
)
_FORBIDDING = re.compile(r"(?:don't|never) ", re.IGNORECASE)


@dataclass(eq=False)
class Record:
    id: str
    chosen: str
    against: Sequence[str]
    lesson: Lesson | None = None
    choices: list[Choice] = field(default_factory=list)
    supersedes: "Record | None" = None
    superseded_by: "Record | None" = None

    def __post_init__(self) -> None:
        self.stems, *self.lost = (content_words(text) - _DECIDING_WORDS for text in (self.chosen, *self.against))
        self.won = self.stems.difference(*self.lost)  # the words that none of its alternatives has

    @property
    def subject(self) -> str:
        return " ".join((self.chosen, *self.against))

    def takes_up_loser_of(self, other: "Record") -> bool:
        distinct = (stems - other.stems for stems in other.lost)
        return any(2 * len(stems & self.won) > len(stems) for stems in distinct)

    def repeats(self, earlier: "Record") -> bool:
        return overlap(self.stems, earlier.stems) >= MIN_SAME_OVERLAP and not opposes(self.chosen, earlier.chosen)

    def reverses(self, earlier: "Record") -> bool:
        choice = self.choices[0]
        says_so = bool(REVERSING.search(choice.sighting.quote.lower())) and not choice.clause.endswith("?")
        takes_loser, drops_winner = self.takes_up_loser_of(earlier), earlier.takes_up_loser_of(self)
        if takes_loser and (drops_winner or says_so):
            return True
        if len(self.stems & earlier.stems) < 2 or overlap(self.stems, earlier.stems) < MIN_SUBJECT_OVERLAP:
            return False
        differs = takes_loser or drops_winner or opposes(self.chosen, earlier.chosen)
        return choice.odds >= MIN_LISTED_ODDS and (differs or (says_so and not earlier.won <= self.stems))


def aggregate_decisions(_choices: Sequence[Choice], context: MiningContext) -> list[Finding]:
    return [_finding(record) for choices in context.clusters for record in _follow(choices, context)]


def _follow(choices: Sequence[Choice], context: MiningContext) -> list[Record]:
    """Of one project. Each choice joins the record that quotes it or that it repeats, or founds one."""
    unique = {choice.sighting.turn: choice for choice in reversed(choices)}.values()
    ordered = sorted(unique, key=lambda choice: (choice.sighting.at, choice.sighting.turn))
    filed = [context.filed_under(choice.sighting, {"decision"}) for choice in ordered]
    is_taken = taken_by({*SAID_KINDS, "discovery"}, context)
    records = {each.id: each for each in _from_notes(context, choices[0].sighting.project) if each.id not in filed}
    index = WordIndex((record.subject, record) for record in records.values())
    for choice, lesson_id in zip(ordered, filed, strict=True):
        if lesson_id in records:
            records[lesson_id].choices.append(choice)
            continue
        if not lesson_id and is_taken(replace(choice.sighting, quote=choice.clause)):
            continue
        record_id, chosen = lesson_id or mint_id(choice.sighting, "decision"), _pick(choice) or _order(choice.clause)
        record = Record(record_id, chosen or choice.clause, _losers(choice), context.lessons.get(record_id), [choice])
        near = [each for _, each in index.near(record.subject, 0) if not each.superseded_by][:MAX_COMPARED]
        if earlier := next(filter(record.reverses, near), None):
            record.supersedes, earlier.superseded_by = earlier, record
        elif not lesson_id and (earlier := next(filter(record.repeats, near), None)):
            earlier.choices.append(choice)
            continue
        if earlier or lesson_id or choice.odds >= MIN_LISTED_ODDS:
            records[record_id] = record
            index.add(record.subject, record)
    return [record for record in records.values() if record.choices]


def _from_notes(context: MiningContext, project: str) -> Iterator[Record]:
    for lesson in context.lessons.values():
        stands = lesson.kind == "decision" and lesson.status != "merged" and not lesson.text_of(SUPERSEDED_BY)
        if stands and lesson.applies_to(project):
            chosen, *against = re.split(r"” (?:over|and) “", lesson.statement.partition("”: ")[0])
            yield Record(lesson.id, chosen, against, lesson)


def _finding(record: Record) -> Finding:
    first = record.choices[0]
    sightings = tuple(choice.sighting for choice in record.choices)
    seen = recurrence(sightings)
    statement, title, needs_wording = _wording(first)
    kin = {SUPERSEDES: record.supersedes, SUPERSEDED_BY: record.superseded_by}
    return Finding(
        id=record.id,
        kind="decision",
        sightings=sightings,
        statement=statement,
        title=title_of(title),
        needs_wording=needs_wording,
        withdrawn=bool(record.superseded_by),
        score=MAX_SCORE * probability(max(choice.odds for choice in record.choices) - MIN_LISTED_ODDS),
        reasons=(
            "You picked one of the agent's options." if first.chosen else "It reads as a choice of design.",
            *([f"You said so {seen.in_words()}."] if seen.sessions > 1 else []),
            *(["Say what it is about, what now holds and why, before you promote it."] * needs_wording),
            "A decision is never ready by itself: it waits for your approval.",
        ),
        sections=(
            Section("Context", tuple(_context(first))),
            Section("Decision", tuple(_decision(first))),
            Section("Alternatives", tuple(_alternatives(first, record))),
            Section("Consequences", tuple(_consequences(first, record))),
        ),
        # A decision that was reversed before any sync saw it gets no note to link to.
        properties={name: each.id for name, each in kin.items() if each and (each.lesson or not each.superseded_by)},
    )


def _wording(choice: Choice) -> tuple[str, str, bool]:
    """A statement that is no order, a title, and whether it lacks its subject, what is now true, or why."""
    reason, losers = _reason(choice), _losers(choice)
    because = f": {reason}" if reason else ""
    if label := _pick(choice):
        others = " and ".join(f"“{each}”" for each in losers[:2])
        is_clear = _names_subject(" ".join((label, *losers)))
        return f"We chose “{label}” over {others}{because}.", sentence(label), not (reason and is_clear)
    order = _ASIDE.sub("", _order(choice.clause)).rstrip(".,")
    if order and ((ban := _FORBIDDING.match(order)) or words(order)[0] in VERBS):
        action = f"not to {order[ban.end() :]}" if ban else f"to {order[0].lower()}{order[1:]}"
        is_clear = bool(losers) or _names_subject(order)
        return f"We decided {action}{'' if reason in order else because}.", order, not (reason and is_clear)
    said = sentence(gist(choice.clause) or choice.clause)
    return said, said, True


def _pick(choice: Choice) -> str:
    """The option that was chosen, unless the person put it in words of their own."""
    return _label(choice.chosen.label) if choice.chosen and not _order(choice.clause) else ""


def _order(clause: str) -> str:
    text = gist(clause)
    while frame := _FRAME.match(text):
        text = gist(text[frame.end() :])
    return "" if is_reference(text) or clause.endswith("?") or _UNSETTLED.search(text) else as_instruction(text)


def _losers(choice: Choice) -> list[str]:
    """The alternatives that lost, whoever named them."""
    named = (_ASIDE.sub("", found[1]).strip() for found in _TURNED_DOWN.finditer(choice.sighting.quote))
    return [_label(each.label) for each in choice.options if each != choice.chosen] or list(filter(None, named))


def _reason(choice: Choice) -> str:
    """What follows "because", or else what the person asserts in the same breath as a pick."""
    if found := _REASON.search(choice.sighting.quote, choice.sighting.quote.find(choice.clause)):
        return found[1].strip()
    rest = _PHRASE_END.split(gist(choice.clause), maxsplit=1)[1:]
    return rest[0] if choice.chosen and rest and _ASSERTING.match(rest[0]) else ""


def _label(text: str) -> str:
    return without_markup(text).strip('"“” ') or text


def _names_subject(text: str) -> bool:
    return sum(not stem[0].isdigit() for stem in content_words(text) - _DECIDING_WORDS) >= MIN_SUBJECT_WORDS


def _context(choice: Choice) -> Iterator[Item]:
    where = f" in {choice.sighting.project}" if choice.sighting.project else ""
    yield Item(f"Decided on {day(choice.sighting.at)}{where}.")
    if choice.asked:
        yield Item(f"It came up after this request: “{choice.asked}”")


def _decision(choice: Choice) -> Iterator[Item]:
    if choice.chosen:
        advice = ", as it recommended" if choice.chosen.recommended else ""
        yield Item(f"Chosen: the agent's option {choice.chosen.mark.upper()}{advice}: {choice.chosen.label}.")
    if reason := _reason(choice):
        yield Item(f"Reason: “{reason}”")
    yield Item(f"In the decider's words: “{choice.sighting.quote}”")


def _alternatives(choice: Choice, record: Record) -> Iterator[Item]:
    reason = _reason(choice)
    options = [(each.label, each.drawback) for each in choice.options] or [(each, "") for each in _losers(choice)]
    for label, drawback in options:
        if choice.chosen and label == choice.chosen.label:
            outcome = "Chosen."
        elif content_words(reason) & content_words(label) - record.stems:  # else it speaks for the winner
            outcome = f"It lost: “{reason}”"
        else:
            outcome = f"The agent noted against it: “{drawback}”" if drawback else "No reason was given."
        yield Item(f"{sentence(label)} {outcome}")
    if earlier := record.supersedes:
        when = f" on {day(earlier.choices[0].sighting.at)}" if earlier.choices else ""
        yield Item(f"Decided earlier{when}, and superseded by this: {earlier.chosen}", earlier.id)


def _consequences(choice: Choice, record: Record) -> Iterator[Item]:
    if choice.chosen and choice.chosen.drawback:
        yield Item(f"The agent warned: “{choice.chosen.drawback}”")
    if choice.changed:
        yield Item(f"The agent then changed `{'`, `'.join(choice.changed)}`.")
    if (earlier := record.supersedes) and earlier.lesson and earlier.lesson.status == "promoted":
        yield Item(f"The earlier record is to be retired: `vaultlearn retire {earlier.id} --superseded-by {record.id}`")
    if later := record.superseded_by:
        yield Item(f"Superseded on {day(later.choices[0].sighting.at)}: {later.chosen}", later.id)
