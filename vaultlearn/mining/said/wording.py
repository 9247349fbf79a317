"""A lesson's statement, title and trigger: the person's own words where they stand alone, else a topic's."""

import re
from collections import Counter
from typing import NamedTuple

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.said.claims import Claim
from vaultlearn.mining.said.groups import Group
from vaultlearn.mining.said.orders import is_outright_order
from vaultlearn.mining.said.phrasing import as_fact, as_instruction, sentence, title_of, trigger_of
from vaultlearn.mining.said.topics import Topic, topics
from vaultlearn.model.lesson import Kind
from vaultlearn.text.polarity import stance
from vaultlearn.text.words import content_words, overlap, stem

CANDIDATES = 12
SPEAKS_FROM = 0.6
MOST_STEMS = 9  # a longer remark holds the details of one task
_PASSING = re.compile(
    r"\b(?:i'?m|i thought|wondering|we (?:also need|are \w+ing|can)|right now|continue)\b", re.IGNORECASE
)
SUMMED_FIT = 0.75
MEAN_FIT = 0.45
REQUEST_FROM = 0.2
_COMMAND = re.compile(r"`([a-z][\w.-]{0,20}(?: [\w:./=-]{1,30}){1,4})`")
_CONSEQUENTIAL = re.compile(
    r"(?:^|, | and | then |\bif [^,.]{1,60} (?=\w+\.$))"
    r"(?:always |just )?(commit|push|merge|deploy|delete|publish|release|ship)\b"
    r"(?! (?:messages?|subjects?|titles?|bod(?:y|ies)|notes|hooks?|commits|conflicts|scripts?|is|are)\b)",
    re.IGNORECASE,
)
_ON_REQUEST = "When asked "


class Wording(NamedTuple):
    statement: str
    title: str
    when: str = ""
    needs_wording: bool = False

    @property
    def is_request(self) -> bool:
        """Something that the person invokes, and that the agent must not do unasked."""
        return self.statement.startswith((f"{_ON_REQUEST}to ", f"{_ON_REQUEST}for "))


def word(group: Group, kind: Kind) -> Wording:
    claims = _most_typical_first(group.claims)
    phrase = as_fact if kind == "fact" else as_instruction
    own = [(claim, text) for claim in claims if _can_speak(claim) and (text := phrase(claim.quote))]
    if topic := _topic_said(group):
        own = [(claim, text) for claim, text in own if claim.standing or _is_specific(claim, claims)]
        if not own:
            return Wording(_with_command(topic, claims), topic.title, topic.when)
    elif group.instrument and len(claims) > 1:
        # The other orders name the means along with one task.
        own = [(claim, text) for claim, text in own if claim.standing or text.startswith("Use ")]
    if not own:
        quote = claims[0].quote
        quoted = quote if claims[0].remark.foreign else sentence(gist(quote) or quote)
        return Wording(quoted, title_of(quoted), needs_wording=True)
    statement = own[0][1]
    if request := _request_in(statement, own[0][0]):
        order = re.sub(r"\b[Aa]lways ", "", statement)
        return Wording(
            f"{_ON_REQUEST}{request}, {order[0].lower()}{order[1:]}", title_of(sentence(order)), f"asked {request}"
        )
    return Wording(statement, title_of(statement), trigger_of(statement) or (topic.when if topic else ""))


def _topic_said(group: Group) -> Topic | None:
    """A topic's words are put in the person's mouth only when the quotes, taken together, plainly say the same."""
    fit = sum(claim.fit_to(group.topic) for claim in group.claims)
    return topics()[group.topic] if fit >= max(SUMMED_FIT, MEAN_FIT * len(group.claims)) else None


def _request_in(statement: str, claim: Claim) -> str:
    """The step that it orders and that mustn't be taken unasked, as in "to push", if there is one."""
    unwanted = stance(statement).unwanted
    verbs = (found[1].lower() for found in _CONSEQUENTIAL.finditer(statement))
    if verb := next((verb for verb in verbs if stem(verb) not in unwanted), ""):
        return f"to {verb}"
    # "make small commits" orders one too, with no such verb.
    usual = topics()[claim.reading.topic].statement
    is_such = usual.startswith(_ON_REQUEST) and claim.reading.topic_fit >= REQUEST_FROM and not unwanted
    return usual.removeprefix(_ON_REQUEST).partition(", ")[0] if is_such else ""


def _can_speak(claim: Claim) -> bool:
    """Whether its words can stand for the lesson. A remark that only its context picked out is about its task."""
    if claim.remark.foreign or _PASSING.search(claim.quote):
        return False
    return is_outright_order(claim.quote) or (claim.reading.lasting >= SPEAKS_FROM and len(claim.stems) <= MOST_STEMS)


def _is_specific(claim: Claim, claims: list[Claim]) -> bool:
    """Whether it adds a detail to a rule that every other quote repeats, as "in commit messages" does to "no emoji"."""
    topic = topics().get(claim.topic)
    detail = frozenset.intersection(*(other.stems for other in claims)) - content_words(
        topic.statement if topic else ""
    )
    return bool(topic and topic.label == "rule" and len(claims) > 1 and len(detail) > 1)


def _with_command(topic: Topic, claims: list[Claim]) -> str:
    """Names the command, where the person keeps naming the same one."""
    named = Counter(command for claim in claims for command in set(_COMMAND.findall(claim.quote)))
    command = max(sorted(named), key=named.__getitem__, default="")
    is_usual = topic.label == "routine" and named[command] >= max(2, len(claims) / 3)
    return f"{topic.statement} Use `{command}`." if is_usual else topic.statement


def _most_typical_first(claims: list[Claim]) -> list[Claim]:
    sample = claims[-CANDIDATES:]

    def merit(claim: Claim) -> float:
        shared = sum(overlap(claim.stems, other.stems) for other in sample) / len(sample)
        return shared + claim.reading.lasting + claim.standing + min(len(claim.stems), 4) / 8

    return sorted(sample, key=merit, reverse=True)
