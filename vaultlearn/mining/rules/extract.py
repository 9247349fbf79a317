"""The clauses of a session that may hold beyond their task."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from itertools import islice, zip_longest
from statistics import fmean

from msgspec import Struct, field, json

from vaultlearn.mining.classifier import (
    Features,
    Labels,
    features,
    is_common_word,
    is_known_feature,
    labels_of,
    log_odds,
    predict,
    probability,
    themes_of,
)
from vaultlearn.mining.clauses import (
    MIN_PASTED_PROBABILITY,
    is_chore_request,
    is_outright_order,
    is_standing_order,
    own_paragraphs,
    paragraph_clauses,
)
from vaultlearn.mining.miner import sighting_of
from vaultlearn.mining.rules.meaning import Clause, DoubtKind, TypedText
from vaultlearn.mining.steps import steps_of
from vaultlearn.mining.turns import Cue, Exchange, cues_of, deed_of, exchanges, last_act
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Session, ToolCall
from vaultlearn.shell.programs import PLUMBING
from vaultlearn.text.words import FUNCTION_WORDS, content_words, stem, words

MODEL_FILE = "weights.json"
MIN_KEPT_PROBABILITY = 0.1  # of teaching something; it bounds the work of clustering
MAX_CLAUSES_PER_TURN = 40
MAX_TYPED_CHARACTERS = 100  # a turn this short is no paste
MAX_SHORT_CHARACTERS = 160  # and one this short seldom is, however well it is written
MIN_SHORT_PASTED_PROBABILITY = 0.6
MAX_DEED_CHARACTERS = 60
MAX_ACTIONS = 5
_LABELS = [f"<{name}>" for name in Labels._fields]


class Model(Struct, frozen=True):
    """Weights by feature, and the probabilities at which to act. `training/rules.py` fits them all."""

    rule: dict[str, float]  # that a clause states a rule or a fact
    routine: dict[str, float]  # that it asks for a step of the person's own way of working
    pair: dict[str, float]  # that two clauses teach one lesson
    recurring: dict[str, float]  # that most of a cluster's turns teach one lesson that is worth a note
    once: dict[str, float]  # the same for a cluster within one session
    min_same: float  # at which a clause joins a cluster, on average over its members
    min_listed: float
    min_listed_once: float
    min_ready: float


@cache
def shipped_model() -> Model:
    return json.decode(files(__package__).joinpath(MODEL_FILE).read_bytes(), type=Model)


class Remark(Struct, frozen=True, omit_defaults=True, gc=False):
    """A clause as it was read. Its sighting quotes the words around it too."""

    sighting: Sighting
    clause: str
    wording: str = ""  # with the conditions and exceptions around it, if there are any
    doubt: DoubtKind = ""
    strength: float = 0.0  # the log-odds that it teaches something
    rule_share: float = 0.0  # the probability that this is a rule or a fact, and no routine
    themes: Mapping[str, float] = field(default_factory=dict)
    cues: tuple[Cue, ...] = ()
    bare_request: str = ""  # the theme of the chore that it asks for, if it asks for no more
    foreign: bool = False  # in a language that the model can't read
    actions: frozenset[str] = frozenset()  # the first commands, files and skills with which the agent answered

    @property
    def rule(self) -> float:
        return probability(self.strength) * self.rule_share


class TypedTurn:
    """Most clauses teach nothing, so what only a remark needs is worked out when it is asked for."""

    def __init__(self, session: Session, exchange: Exchange, next_turn: str) -> None:
        self._session, self._exchange = session, exchange
        self._passage = TypedText(exchange.turn.text, _typed_lines(exchange.turn.text), next_turn)
        telling = (clause for clause in self._passage.clauses() if content_words(clause.text))
        self.clauses = list(islice(telling, MAX_CLAUSES_PER_TURN))
        self._cues, self._deed = cues_of(exchange), deed_of(exchange.after)

    def features(self, clause: Clause) -> Features:
        return {**clause_features(clause.text), **self._features}

    def is_foreign(self, clause: Clause) -> bool:
        return _is_other_script(clause.text) or (self._in_other_language and _is_foreign(clause.text))

    def remark(self, clause: Clause, strength: float = 0, rule_share: float = 0) -> Remark:
        before, turn, _ = self._exchange
        wording, quote, doubt = self._passage.in_context(clause)
        foreign = self.is_foreign(clause)
        themes = {} if foreign else themes_of(clause.text)
        chore = max(themes, key=themes.__getitem__, default="chore") if is_chore_request(clause.text) else ""
        is_one_request = len(self.clauses) == 1 and len(turn.text) <= MAX_DEED_CHARACTERS
        return Remark(
            sighting_of(self._session, turn, quote, last_act(before)),
            clause.text,
            wording if wording != clause.text else "",
            doubt,
            strength,
            rule_share,
            themes,
            self._cues,
            bare_request=self._deed if foreign and is_one_request else chore,
            foreign=foreign,
            actions=self._actions,
        )

    @cached_property
    def _features(self) -> Features:
        actions = [event.action for event in self._exchange.after if isinstance(event, ToolCall)]
        return {
            **{f"<{cue}>": 1.0 for cue in self._cues},
            "<characters>": math.log2(min(len(self._exchange.turn.text), 2000) / 64) / 2,
            "<clauses>": math.log2(len(self.clauses)) / 2,
            "<calls>": math.log2(1 + min(31, len(actions))) / 3,
            "<led to edits>": "edit" in actions,
            "<led to git>": bool(self._deed),
        }

    @cached_property
    def _actions(self) -> frozenset[str]:
        names: dict[str, None] = {}
        for call in (event for event in self._exchange.after if isinstance(event, ToolCall)):
            if call.action == "shell":
                names |= {step.name: None for step in steps_of(call) if step.name.partition(" ")[0] not in PLUMBING}
            elif call.action in ("edit", "skill", "agent"):
                names[call.action if call.action == "agent" else re.split(r"[/\\]", call.subject[-80:])[-1]] = None
            if len(names) >= MAX_ACTIONS:
                break
        return frozenset(list(names)[:MAX_ACTIONS])

    @cached_property
    def _in_other_language(self) -> bool:
        """A stray line of output has unknown words too, so it takes the whole turn."""
        return _is_foreign(" ".join(clause.text for clause in self.clauses))


def extract_remarks(session: Session) -> list[Remark]:
    remarks = []
    for turn in typed_turns(session):
        for clause in turn.clauses:
            strength, rule_share = scores(turn.features(clause), shipped_model())
            is_plain = turn.is_foreign(clause) or is_chore_request(clause.text)
            if is_plain or may_teach(clause.text, strength):
                remarks.append(turn.remark(clause, strength, rule_share))
    return remarks


def typed_turns(session: Session) -> Iterator[TypedTurn]:
    """A command's arguments, and a pick among the agent's options, belong to their task."""
    typed = [exchange for exchange in exchanges(session) if exchange.turn.how not in ("command", "answer")]
    for exchange, following in zip_longest(typed, typed[1:]):
        yield TypedTurn(session, exchange, following.turn.text if following else "")


def scores(found: Features, model: Model) -> tuple[float, float]:
    """A remark's strength and its rule share."""
    rule, routine = probability(predict(model.rule, found)), probability(predict(model.routine, found))
    return round(log_odds(rule + routine), 2), round(rule / (rule + routine or 1), 3)


def may_teach(clause: str, strength: float) -> bool:
    """Real histories hold too few plain rules and facts for the model to learn them, so those are always kept."""
    return probability(strength) >= MIN_KEPT_PROBABILITY or is_standing_order(clause) or reads_as_rule(clause)


def reads_as_rule(clause: str) -> bool:
    labels = labels_of(clause)
    return labels.rule + labels.fact > (1 - labels.pasted) / 2


def remark_of(statement: str) -> Remark:
    """A note's statement, read as if it were said."""
    sighting, themes = Sighting("", "", "", "", "person", statement), themes_of(statement)
    return Remark(sighting, statement, "", "", *scores(clause_features(statement), shipped_model()), themes)


def clause_features(clause: str) -> Features:
    labels = {name: math.log(share + 0.001) / 2 for name, share in zip(_LABELS, labels_of(clause), strict=True)}
    return {**features(clause), **labels, "<standing order>": is_standing_order(clause)}


def _is_foreign(text: str) -> bool:
    """Whether few of its words are known at all, and fewer still are everyday English."""
    said = list(filter(str.isalpha, words(text)))
    known, everyday = sum(map(is_known_feature, map(stem, said))), sum(map(_is_everyday, said))
    return known + everyday < len(said) if len(said) > 2 else known < len(said) and not everyday


@lru_cache(maxsize=20_000)
def _is_everyday(word: str) -> bool:
    return word in FUNCTION_WORDS or is_common_word(stem(word))


def _is_other_script(clause: str) -> bool:
    return not clause.isascii() and 4 * sum(word[0] > "\u024f" for word in words(clause)) >= len(words(clause))


def _typed_lines(text: str) -> set[str]:
    """Leaves out paragraphs that read like a machine's prose. A paste is told by its whole, not clause by clause."""
    paragraphs = {lines: clauses for lines in own_paragraphs(text) if (clauses := paragraph_clauses(lines))}
    if len(text) <= MAX_TYPED_CHARACTERS or not paragraphs:
        return set().union(*paragraphs)
    shares = {lines: [labels_of(clause).pasted for clause in clauses] for lines, clauses in paragraphs.items()}
    of_turn = fmean(share for part in shares.values() for share in part)
    is_short = len(text) <= MAX_SHORT_CHARACTERS
    limit = MIN_SHORT_PASTED_PROBABILITY if is_short else MIN_PASTED_PROBABILITY
    return {
        line
        for lines, clauses in paragraphs.items()
        if (of_turn + fmean(shares[lines])) / 2 < limit or (is_short and is_outright_order(clauses[0]))
        for line in lines
    }
