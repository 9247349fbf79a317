"""Questions that recur: a gap to write up, or a pointer to the note that has the answer."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from vaultlearn.mining.clauses import clauses, gist
from vaultlearn.mining.miner import MiningContext, last_reply, recurrence, sighting_of, taken_by, without_emphasis
from vaultlearn.mining.phrasing import sentence, title_of
from vaultlearn.mining.turns import exchanges
from vaultlearn.model.graph import VaultNote
from vaultlearn.model.lesson import SAID_KINDS, Finding, Item, Section, Sighting, mint_id
from vaultlearn.model.session import Session
from vaultlearn.model.times import day
from vaultlearn.search.similarity import LIKELY, Lookup
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words

MAX_TURN = 400  # in a longer turn, a question is a part of a task
MAX_WORDS = 25
MAX_ANSWER = 300
LISTED_SESSIONS = 2
MIN_ANSWER_SIMILARITY = 0.48  # of a question and a note
ECHO_SHARE = 0.7  # of a lesson's words
SCORE_PER_SESSION = 0.08
MAX_SCORE = 0.5

_PREAMBLE = re.compile(r"(?:remind me|tell me|explain|i forg[eo]t|do you (?:know|remember)|quick question)[,:]? ", re.I)
_OPEN_QUESTION = re.compile(r"(?:how|what|where|which|why|who|when)(?:['’]?s)?\b(?! about| if| else)", re.IGNORECASE)
_CLOSED_QUESTION = re.compile(r"(?:does|do we|is there|are there|can i)\b", re.IGNORECASE)
_INVERTED = re.compile(r"(?:how|where|why) (?:do|does|can|is|are|to)\b|(?:what|where)(?:['’]?s| is| are| does)\b", re.I)
# Its answer changes by the hour, or it is about the agent, or about something that only the conversation knows.
_OF_THE_MOMENT = re.compile(
    r"\b(?:you|your|this(?! (?:repo|project|codebase|app|machine))|that|these|those|it|they|them|now|still|yet"
    r"|next|left|today|so far|currently|status|progress|did|didn['’]?t|was|were|happened|happening|going|wrong"
    r"|fail\w*|broken|changed|changes|missing|remaining|should|would|could|best|options?"
    r"|else|other|any|anything|above)\b",
    re.IGNORECASE,
)


class Question(Struct, frozen=True, omit_defaults=True, gc=False):
    sighting: Sighting
    text: str  # without its greeting
    answer: str = ""  # how the agent's reply began


def extract_questions(session: Session) -> list[Question]:
    questions = []
    for exchange in exchanges(session):
        turn, reply = exchange.turn, last_reply(exchange.after)
        if turn.how in ("command", "answer") or len(turn.text) > MAX_TURN:
            continue
        for clause in clauses(turn.text):
            if text := _lasting_question(clause):
                answer = shorten(one_line(without_emphasis(reply.text)), MAX_ANSWER) if reply else ""
                questions.append(Question(sighting_of(session, turn, clause), text, answer))
    return questions


def _lasting_question(clause: str) -> str:
    """Empty for a request, a reproach, or a question about the work in hand."""
    text = gist(clause)
    preamble = _PREAMBLE.match(text)
    text = gist(text[preamble.end() :]) if preamble else text
    is_marked = clause.endswith("?")
    is_question = (
        _INVERTED.match(text)
        or (_OPEN_QUESTION.match(text) and (is_marked or preamble))
        or (_CLOSED_QUESTION.match(text) and is_marked)
    )
    stands_alone = is_question and content_words(text) and not _OF_THE_MOMENT.search(text)
    return text if stands_alone and len(text.split()) <= MAX_WORDS else ""


def aggregate_questions(questions: Sequence[Question], context: MiningContext) -> list[Finding]:
    needed = min(LISTED_SESSIONS, context.thresholds.question)
    topics = {
        topic: asked
        for topic, asked in _gather(questions, context).items()
        if topic in context.lessons or len({question.sighting.session for question in asked}) >= needed
    }
    if not topics:
        return []
    notes = _answers(context)
    return [_finding(topic, asked, notes, context) for topic, asked in topics.items()]


def _gather(questions: Sequence[Question], context: MiningContext) -> dict[str, list[Question]]:
    """By the id of their note."""
    notes = (each for each in context.lessons.values() if each.kind == "question" and each.status != "merged")
    known = Lookup(context.embedder, LIKELY, ((each.text_of("question") or each.title, each.id) for each in notes))
    is_taken, topics = taken_by(SAID_KINDS, context), defaultdict(list)
    unique = {(question.sighting.turn, question.text): question for question in reversed(questions)}
    for question in sorted(unique.values(), key=lambda question: question.sighting.at):
        topic = context.filed_under(question.sighting, {"question"})
        if not topic and is_taken(question.sighting):
            continue
        if not (topic := topic or next(iter(known.alike(question.text)), None)):
            known.add(question.text, topic := mint_id(question.sighting, "question"))
        topics[topic].append(question)
    return topics


def _answers(context: MiningContext) -> Lookup[VaultNote]:
    """The person's own notes and the promoted lessons, by title and by how they begin."""
    answers: Lookup[VaultNote] = Lookup(context.embedder, MIN_ANSWER_SIMILARITY)
    for note in context.surroundings.notes():
        lesson = context.lessons.get(note.lesson_id)
        if note.summary and (lesson is None or lesson.status == "promoted"):
            answers.add(note.title, note)
            answers.add(f"{note.title}. {note.summary}", note)
    return answers


def _finding(topic: str, questions: Sequence[Question], notes: Lookup[VaultNote], context: MiningContext) -> Finding:
    sightings = tuple(question.sighting for question in questions)
    seen = recurrence([*context.filed.get(topic, ()), *sightings])
    asked = sentence(questions[0].text).removesuffix(".") + "?"
    note = next((note for note in notes.alike(asked) if note.lesson_id != topic), None)
    return Finding(
        id=topic,
        kind="question",
        sightings=sightings,
        statement=f"{asked} The note “{note.title}” has the answer." if note else asked,
        title=title_of(asked.removesuffix("?")),
        when=f"asked “{asked}”",
        needs_wording=note is None,
        ready=seen.reaches(context.thresholds.question, context.thresholds.days),
        score=min(MAX_SCORE, SCORE_PER_SESSION * seen.sessions),
        reasons=(
            f"You asked it {seen.in_words()}.",
            "A note seems to answer it." if note else "No note answers it. Replace the question with its answer.",
        ),
        sections=(Section("Answer", (Item("See", note.path),) if note else _last_answer(questions, context)),),
        properties={"question": asked},
    )


def _last_answer(questions: Sequence[Question], context: MiningContext) -> tuple[Item, ...]:
    """A reply that repeats a lesson which the agent was given would bring our own words back into the workshop."""
    given = [content_words(each.statement) for each in context.lessons.values() if each.status == "promoted"]
    for question in reversed(questions):
        said = content_words(question.answer)
        if question.answer and not any(len(lesson & said) > ECHO_SHARE * len(lesson) for lesson in given):
            return (Item(f"Unchecked, from the agent on {day(question.sighting.at)}: “{question.answer}”"),)
    return ()
