"""How likely a turn is to settle a design, in log-odds. Real histories hold too few decisions to fit these weights."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import msgspec

from vaultlearn.mining.classifier import features, predict
from vaultlearn.mining.miner import last_reply
from vaultlearn.mining.turns import Exchange
from vaultlearn.model.session import ToolCall

WEIGHTS_FILE = "weights.json"  # of words, fitted by `training/decisions.py` to model-written examples
MIN_LISTED_ODDS = 2.2
WORDING_WEIGHT = 0.35
NAMING_WEIGHT = 0.4  # it names a flag, a file or a symbol
ASKING_WEIGHT = -0.6
DISCUSSION_WEIGHT = 0.7  # the agent had talked, and changed nothing
INQUIRY_WEIGHT = 0.4  # the person had asked something
PLANNING_WEIGHT = 0.8  # the agent went on to draw up a plan

_POSITION_WEIGHTS = {
    # Says outright that it is a decision.
    r"(?:i|we)(?:'ve| have)? (?:decided|settled) (?:to|on|that|against)|(?:the|my|our|final) decision is"
    r"|we(?:'ll| will) (?:use|go with|keep|store)": 2.0,
    # Commits to one way.
    r"go(?:ing)? (?:with|for)|stick(?:ing)? (?:with|to)|stay(?:ing)? (?:with|on)|(?:switch|migrate)(?: over| back)? to"
    r"|settle on|opt for|decided|let'?s (?:just )?(?:use|keep|take|pick)|i like (?:option|the)|change (?:in|of) plans?"
    r"|i(?:'?d| would)? (?:\w+ )?(?:prefer\w*|rather|choose|pick|vote|lean|suggest)": 1.1,
    # Gives an opinion.
    r"i (?:think|guess|feel|believe) (?:we|i|it|that|this)|we (?:should|want to|need to)|i want|i'?d like|i would"
    r"|how about": 0.8,
    # Turns something down.
    r"instead|rather|no longer|in favou?r of|(?:don'?t|do not) (?:think we )?(?:need|want)|no need|let'?s not"
    r"|not (?:needed|necessary|worth)|unnecessary|get rid of": 0.6,
    # Reshapes something.
    r"moved?|renam\w+|split|replac\w+|remov\w+|drop|delete|keep|support|expose|introduce": 0.4,
}
_SUBJECT_WEIGHTS = {
    # Answers what the agent said.
    r"^(?:ok(?:ay)?|yes|yeah|yep|no|agreed?|right|then|actually|but)": 0.4,
    # Is about the shape of the software.
    r"api|flags?|schemas?|config\w*|packages?|plugins?|modes?|stor(?:e|ed|ing|age)|formats?|interfaces?|architecture"
    r"|design|librar(?:y|ies)|modules?|layers?|protocol|fields?|state|endpoints?|database|tables?|cache|service|core"
    r"|behaviou?r|separate|dependenc\w+|hooks?|logic|approach|default": 0.5,
    # Is about the day's work, or about what is shown.
    r"push|prs?|rebase|review\w*|lint\w*|tests?|changeset|comments?|readme|ci|commit (?:this|it|and|the)|branch": -0.5,
    r"summar\w+|overview|diagrams?|write.?up|changelog|explain\w*|describe|wording|show\w*|display\w*|colou?rs?": -0.8,
    # Asks for thought, or for work to be organised.
    r"thoughts|ideas|brainstorm|think (?:about|through)|analy[sz]\w+|audit|understand|launch|(?:sub.?)?agents? to"
    r"|release|isn't it|weigh in|the plan": -0.7,
}
_POSITIONS, _SUBJECTS = (
    {re.compile(rf"\b(?=\w)(?:{pattern})\b"): weight for pattern, weight in weights.items()}
    for weights in (_POSITION_WEIGHTS, _SUBJECT_WEIGHTS)
)
_IDENTIFIER = re.compile(r"`|--\w|\w[._]\w|[a-z][A-Z]")


def takes_position(clauses: Sequence[str]) -> bool:
    return _phrase_odds(" ".join(clauses), _POSITIONS) > 0


def clause_odds(clause: str) -> float:
    """For finding the clause of a turn that does the deciding."""
    return _phrase_odds(clause, _POSITIONS) + _wording_odds(clause)


def turn_odds(clauses: Sequence[str], decided: str) -> float:
    """`decided` is the clause or the option that was settled on."""
    text = " ".join(clauses)
    return (
        max(map(_wording_odds, clauses))
        + _phrase_odds(text, _POSITIONS | _SUBJECTS)
        + NAMING_WEIGHT * bool(_IDENTIFIER.search(text))
        + ASKING_WEIGHT * decided.endswith("?")
    )


def setting_odds(exchange: Exchange, previous: Sequence[str]) -> float:
    """`previous` holds the clauses of the person's turn before."""
    edited = any(isinstance(event, ToolCall) and event.action == "edit" for event in exchange.before)
    planned = any(isinstance(event, ToolCall) and event.tool.endswith("PlanMode") for event in exchange.after)
    return (
        DISCUSSION_WEIGHT * bool(last_reply(exchange.before) and not edited)
        + INQUIRY_WEIGHT * any(clause.endswith("?") for clause in previous)
        + PLANNING_WEIGHT * planned
    )


def _phrase_odds(text: str, phrases: dict[re.Pattern[str], float]) -> float:
    folded = text.casefold().replace("’", "'")
    return sum(weight for phrase, weight in phrases.items() if phrase.search(folded))


def _wording_odds(clause: str) -> float:
    return WORDING_WEIGHT * predict(_weights(), features(clause))


@cache
def _weights() -> dict[str, float]:
    return msgspec.json.decode(files(__package__).joinpath(WEIGHTS_FILE).read_bytes(), type=dict[str, float])
