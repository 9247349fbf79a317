"""The first pass: the questions of a session that a note could answer."""

import re

from msgspec import Struct

from vaultlearn.mining.clauses import clauses, gist
from vaultlearn.mining.quoting import last_reply, sighting_of, without_emphasis
from vaultlearn.mining.said.cues import exchanges
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Session
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words

MAX_TURN = 400  # in a longer turn, a question is a part of a task
MAX_WORDS = 25
MAX_ANSWER = 300

_MAY_ASK = re.compile(r"how|wh(?:at|ere|ich|y|o|en)|does|do we|there|can i")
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


def notice(session: Session) -> list[Question]:
    questions = []
    for exchange in exchanges(session):
        turn, reply = exchange.turn, last_reply(exchange.after)
        if turn.how in ("command", "answer") or len(turn.text) > MAX_TURN or not _MAY_ASK.search(turn.text.lower()):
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
