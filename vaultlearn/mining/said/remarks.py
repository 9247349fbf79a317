"""The first pass: the clauses of a session that may hold beyond their task, judged by their words alone."""

from collections.abc import Iterator
from statistics import fmean

from msgspec import Struct

from vaultlearn.mining.clauses import gist, paragraph_clauses
from vaultlearn.mining.pasted import own_paragraphs
from vaultlearn.mining.said.classifier import Reading, classify, is_known_word
from vaultlearn.mining.said.cues import Cue, cues_of, exchanges, last_act
from vaultlearn.mining.said.orders import is_standing_order
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Session, Turn
from vaultlearn.text.words import stem, words

PASTED_FROM = 0.4  # the mean probability over a paragraph or a turn
PROMISING_FROM = 0.12  # below it, a clause isn't worth embedding unless it recurs word for word
MAX_CLAUSES = 40
SHORT_WORDS = 14


class Remark(Struct, frozen=True, omit_defaults=True, gc=False):
    sighting: Sighting
    cues: tuple[Cue, ...] = ()
    clauses: int = 1  # in its turn
    promising: bool = True
    foreign: bool = False  # in a language that the classifier doesn't know


def notice(session: Session) -> list[Remark]:
    remarks = []
    for exchange in exchanges(session):
        turn, cues, after = exchange.turn, cues_of(exchange), last_act(exchange.before)
        typed = list(_typed_clauses(turn))[:MAX_CLAUSES]
        for clause, reading in typed:
            foreign = is_foreign(clause)
            promising = reading.lasting >= PROMISING_FROM or is_standing_order(clause)
            if promising or foreign or 2 < len(words(gist(clause))) <= SHORT_WORDS:
                sighting = Sighting(
                    turn.key, session.id, session.agent, turn.at, "person", clause, after, session.project
                )
                remarks.append(Remark(sighting, cues, len(typed), promising, foreign))
    return remarks


def is_foreign(clause: str) -> bool:
    said = [word for word in words(clause) if word.isalpha()]
    return len(said) > 2 and 2 * sum(is_known_word(stem(word)) for word in said) < len(said)


def _typed_clauses(turn: Turn) -> Iterator[tuple[str, Reading]]:
    """Leaves out paragraphs that read like a machine's prose. A paste is told by its whole, not clause by clause."""
    paragraphs = [clauses for lines in own_paragraphs(turn.text) if (clauses := paragraph_clauses(lines))]
    readings = [classify(clauses) for clauses in paragraphs]
    if not paragraphs:
        return
    of_turn = fmean(reading.pasted for part in readings for reading in part)
    # A command's arguments and an answer to the agent's question belong to their task, unless they say otherwise.
    bound = turn.how in ("command", "answer")
    for clauses, part in zip(paragraphs, readings, strict=True):
        if (of_turn + fmean(reading.pasted for reading in part)) / 2 < PASTED_FROM:
            yield from (pair for pair in zip(clauses, part, strict=True) if not bound or is_standing_order(pair[0]))
