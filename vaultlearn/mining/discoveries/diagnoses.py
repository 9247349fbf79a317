"""Scores the sentences of an agent's replies as diagnoses: causes and constraints that it had to find out."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import repeat
from operator import mul
from pathlib import Path
from typing import NamedTuple

from vaultlearn.mining.classifier import Features
from vaultlearn.mining.phrasing import sentence as as_sentence
from vaultlearn.mining.recoveries.errors import error_of
from vaultlearn.mining.turns import STUMBLES
from vaultlearn.model.session import Event, Reply, Session, ToolCall, Turn
from vaultlearn.shell.programs import VERBS
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import FUNCTION_WORDS, content_words, overlap, sentences, stem, words

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by training/discoveries.py
MIN_REPLY_CHARS = 100
MIN_SENTENCE_CHARS = 30
NEARBY_EVENTS = 8
MAX_EXCERPT_CHARS = 450
MAX_EXCERPT_GAP = 1.5  # in log-odds below the reply's best sentence
MAX_STATEMENT_CHARS = 400
MAX_TITLE_CHARS = 100
MIN_TITLE_CHARS = 35
REPEAT_PENALTY = 2.0  # in log-odds, for an excerpt with all the words of a better one

_CUES = {
    "#cause": "because due cause causes caused causing culprit reason why explains 因",
    "#consequence": "so therefore means meaning hence otherwise leading",
    "#surprise": "actually silently even despite turns regardless instead rather although though but however whereas"
    " still already",
    "#negation": "not never no cannot without nothing neither doesnt dont isnt arent cant wont didnt wasnt hasnt",
    "#generality": "only always every any must require requires unless until whenever",
    "#condition": "when if before after while once during",
    "#finding": "found confirmed issue problem bug real insight gotcha reproduced",
    "#harm": "fail fails failed failing break breaks reject rejects rejected ignore ignores ignored drop drops dropped"
    " lost loses stale race leak leaks hang hangs block blocks blocked skip skips skipped missing wrong empty crash"
    " crashes panic panics timeout overwrites overwritten bypass bypasses bypassed",
    "#speaker": "i im ill ive id let me my",
    "#listener": "you your youre youll want",
    "#team": "we our",
    "#work": "added updated removed created renamed moved replaced changed fixed now new implemented committed pushed",
    "#hedge": "might may maybe could would likely probably seem seems should consider perhaps",
    "#review": "test tests pass passes passed doc docs comment comments readme pr review reviewer",
    "#platform": "sandbox ci windows macos linux docker server library upstream version cache network environment"
    " default process github",
}
_CUE_OF = {word: cue for cue, listing in _CUES.items() for word in listing.split()}
_NOT_PROSE = re.compile(r"\n[ \t]*+(?:```.*?(?:\n[ \t]*```|\Z)|[|>][^\n]*)", re.DOTALL)
_CODE = re.compile(r"`[^`\n]*+`|\]\([^)\n]*+\)")
_NAME = re.compile(r"`[^`\n]*+`|\[[^\[\]]*+\]\([^)]*+\)|(?<!\S)[^\s`/_.]*+(?:[/_]|\.\w)[^\s`]*+")
_TROUBLE = re.compile(r"(?i)\b(?:why|fail|error|bug|still|wrong|broke|not work|investigate|debug)")
# Plans, proposals, questions and reports of work done.
_NO_CLAIM = re.compile(
    r"(?i)\b(?:let me|let['’]s|i['’](?:ll|m|d|ve)|i \w+ed|should|will|now|if you|you can|want me|could|would|might|may"
    r"|maybe|probably|likely|fix|below|above|my|looking at|lines? \d+|reviewer|previously|if your)\b|[:?]$"
    r"|\bpr #?\d|\b(?:this|earlier|last) (?:pr|patch|deploy|change|edit|branch|commit)\b|^[a-d]\) "
    r"|(?:^|[:—] )(?:\w+ed|add|fix|use|update|remove|make|run|new|keep|move)\b(?! \w+s\b)"
)
_REMEDY = re.compile(r"(?i)[^.:—]{0,30}\b(?:fix|solution|suggestion|option)\b[^.:—]{0,30}[:—]")
_POINTING = re.compile(r"(?i)(?:this|that|it|they|these|those|both|which|same|the same|otherwise|instead)\b")
_EXPLAINING = frozenset({"#cause", "#consequence", "#harm", "#negation", "#generality"})
_LEAD_IN = re.compile(
    r"(?i)(?:(?:so|but|and|also|however|actually|yes|no|right|ah|wait|interesting|confirmed|found it|good catch"
    r"|you['’]re right|i see(?: it)?|importantly|note|in other words|before|result)\b(?:\s?[,:—–!.]|\s-)"
    r"|(?:the )?(?:(?:real|actual|key|core|main|likely) )?(?:root cause|problem|issue|cause|bug|reason|insight|finding)"
    r"(?: #?\w\b| here| found| \([^)]{1,80}\))?(?: (?:is|was)(?: clear| simple)?)?(?:\s?[:—–]|(?<=s) that)"
    r"|(?:so|but|and|because of this)(?= )|(?:it )?turns out(?: that|,)?"
    r"|i(?:['’]ve| have)? (?:just |finally )?(?:reali[sz]ed?|figured out|found|see)(?: that| the \w+\s?[:—–]))\s+"
)
# A few words that head a sentence, unless they say where or when it holds.
_LABEL = re.compile(r"(?:[\w'’-]+ ){0,5}[\w'’-]+(?::| [—–-]) (?=(?:\S+ ){8})")
_QUALIFYING = frozenset({"#condition", "#negation", "#generality", "#platform"})
_RETRACTION = re.compile(
    r"i was (?:wrong|mistaken)|misdiagnos|red herring|s(?:n['’]t| not) the (?:real |root )?(?:cause|culprit)"
    r"|(?:diagnosis|theory|claim|conclusion) (?:\S+ ){0,12}(?:was|is) (?:wrong|incorrect|mistaken)|no longer true"
)
_RETRACTION_CUES = ("wrong", "mistaken", "incorrect", "misdiagnos", "herring", " cause", "culprit", "longer true")
_LINK = re.compile(r"\[\[(?:[^\[\]|]{1,200}+\|)?([^\[\]]{1,200}+)\]\]|\[([^\[\]]{1,200}+)\]\([^()\s]{1,500}+\)")
_ASIDE = re.compile(r" \([^()]{0,200}\)")
_CLAUSE_END = re.compile(
    r"(?:;|:| —| –| -|, (?:so|which|but|and|because|since|unless|causing|meaning)| because| since) "
)


class ReplyFeatures(NamedTuple):
    place: int  # among the session's events
    reply: Reply
    shared: Features  # of the whole reply and the work around it
    sentences: list[tuple[str, Features]]


class ScoredReply(NamedTuple):
    place: int
    reply: Reply
    sentences: list[tuple[str, float]]  # verbatim and in order, each with its log-odds


class Excerpt(NamedTuple):
    reply: Reply
    score: float  # log-odds, which compare across sessions
    text: str  # verbatim, with a cut mark between its parts
    error: str  # the line of the error that the agent had just met


def score_replies(session: Session) -> Iterator[ScoredReply]:
    for place, reply, shared, found in reply_features(session):
        base = _weigh(shared)
        yield ScoredReply(place, reply, [(sentence, base + _weigh(features)) for sentence, features in found])


def excerpts(session: Session) -> list[Excerpt]:
    """The part of each reply that is most worth a judge's reading, best first."""
    found = []
    for place, reply, scored in score_replies(session):
        errors = (error_of(call) for call in reversed(calls_before(session.events, place)))
        line = next((error.line for error in errors if error), "")
        found.append(Excerpt(reply, max(score for _, score in scored), _best_part(scored), line))
    found.sort(key=lambda excerpt: -excerpt.score)
    stems = [content_words(excerpt.text) for excerpt in found]
    repeats = (max((overlap(own, other) for other in stems[:rank][:50]), default=0) for rank, own in enumerate(stems))
    ranked = (each._replace(score=each.score - REPEAT_PENALTY * r) for each, r in zip(found, repeats, strict=True))
    return sorted(ranked, key=lambda excerpt: -excerpt.score)


def stands_alone(text: str) -> bool:
    """Whether it states how something behaves, to a reader who has not seen the conversation."""
    said = _CODE.sub("code", as_statement(text)).removesuffix(".")
    cues = set(map(_CUE_OF.get, words(said)))
    is_whole = len(text) <= MAX_STATEMENT_CHARS and text.count("`") % 2 == 0 and said[:1] != "#"
    is_claim = not (_REMEDY.match(text) or _NO_CLAIM.search(said) or _POINTING.match(said) or is_order(said))
    is_english = 10 * len(said.encode("ascii", "ignore")) >= 9 * len(said)  # these checks know no other language
    return is_whole and is_english and bool(cues & _EXPLAINING) and is_claim


def is_order(text: str) -> bool:
    first, second = [*words(text[:40]), "", ""][:2]
    return first in ("always", "never") or (first in VERBS and second in ("the", "a", "all", "it", "this", "code"))


@lru_cache(maxsize=4096)  # a claim is set against many others
def retracts(text: str) -> bool:
    folded = text.lower()
    return any(map(folded.__contains__, _RETRACTION_CUES)) and bool(_RETRACTION.search(folded))


def overturns(later: str, claim: str) -> bool:
    """Of two texts on one subject: the later one retracts, or flatly denies what the other says happens."""
    if retracts(later) != retracts(claim):
        return retracts(later)
    return _denies(later, claim) or _denies(claim, later)


def _denies(denying: str, affirming: str) -> bool:
    """One has "the cache does not store errors", and the other "the cache stores errors", with no condition."""
    denial, said = words(denying), words(affirming)
    cues = {_CUE_OF.get(word) for word in said} | {_CUE_OF.get(word) for word in denial} & {"#condition"}
    if cues & {"#negation", "#condition"} or _NO_CLAIM.search(affirming.rstrip(".")):
        return False
    affirmed = _telling(said)
    for place in (place for place, word in enumerate(denial) if _CUE_OF.get(word) == "#negation"):
        subject, (verb, *objects) = _telling(denial[:place])[-1:], _telling(denial[place + 1 :]) or [""]
        for at in (at for at, word in enumerate(affirmed) if word == verb):
            has_object = not objects or {*objects[:2]} & {*affirmed[at + 1 : at + 3]}
            if has_object and {*subject} & {*affirmed[max(0, at - 2) : at]}:
                return True
    return False


def _telling(said: Sequence[str]) -> list[str]:
    return [stem(word) for word in said if word not in FUNCTION_WORDS]


def as_statement(text: str) -> str:
    """Without its markup, and what only leads into it: "Found it: the root cause is that…"."""
    said = without_markup(text)
    while (lead_in := _LEAD_IN.match(said) or _label(said)) and said[lead_in.end() :]:
        said = said[lead_in.end() :]
    return as_sentence(shorten(said or text, MAX_STATEMENT_CHARS))


def _label(text: str) -> re.Match[str] | None:
    label = _LABEL.match(text)
    said = words(label[0]) if label else []
    is_qualifier = _QUALIFYING.intersection(map(_CUE_OF.get, said)) or {"on", "in", "with", "for"}.intersection(
        said[:1]
    )
    return None if is_qualifier else label


def without_markup(text: str) -> str:
    plain = _LINK.sub(lambda link: f"“{link[1]}”" if link[1] else link[2], one_line(text))
    return "`".join(part if code % 2 else part.replace("**", "") for code, part in enumerate(plain.split("`")))


def without_code(text: str) -> str:
    return _NAME.sub(" ", text)


def title_for(statement: str) -> str:
    """Its main clause, or as many clauses as fit."""
    text = _ASIDE.sub("", statement).replace("`", "").rstrip(".。")
    ends = [end.start() for end in _CLAUSE_END.finditer(text)] + [len(text)]
    fitting = [end for end in ends if MIN_TITLE_CHARS <= end <= MAX_TITLE_CHARS]
    return text[: max(fitting)] if fitting else shorten(text, MAX_TITLE_CHARS).rstrip("…,")


def reply_features(session: Session) -> Iterator[ReplyFeatures]:
    is_troubled = False
    for place, event in enumerate(session.events):
        if isinstance(event, Turn):
            is_troubled = bool(_TROUBLE.search(event.text, 0, 600))
        elif isinstance(event, Reply) and len(event.text) >= MIN_REPLY_CHARS:
            prose = _NOT_PROSE.sub("\n", f"\n{event.text}")
            lines = map(str.strip, prose.splitlines())
            shared = {**_context_features(session.events, place), "#troubled request": is_troubled}
            found: list[tuple[str, Features]] = []
            spoken: list[str] = []
            for sentence in sentences("\n".join(lines)):
                said = words(_CODE.sub(" ", sentence) if "`" in sentence or "](" in sentence else sentence)
                spoken += said
                if len(sentence) >= MIN_SENTENCE_CHARS and said:
                    found.append((sentence, _sentence_features(sentence, said, len(found))))
            if found:
                shared["#sentences"] = math.log(len(found))
                vocabulary = dict.fromkeys(spoken)
                shared |= dict.fromkeys(vocabulary, max(len(vocabulary), 12) ** -0.5)
                yield ReplyFeatures(place, event, shared, found)


def _sentence_features(sentence: str, said: Sequence[str], place: int) -> Features:
    cues = list(filter(None, map(_CUE_OF.get, said)))
    features = {cue: math.log1p(cues.count(cue)) for cue in cues}
    features["#words"] = math.log(min(len(said), 36))
    features["#code"] = math.log1p(sentence.count("`") / 2)
    features["#place"] = math.log1p(place)
    features["#unfinished"] = sentence[-1] in ":?"
    features[f"^{said[0]}"] = 0.3
    return features


def _context_features(events: Sequence[Event], place: int) -> Features:
    before = calls_before(events, place)
    after = [event for event in events[place + 1 : place + NEARBY_EVENTS] if isinstance(event, ToolCall)]
    is_changed = any(call.action == "edit" for call in after[:4])
    return {
        "#bias": 1.0,
        "#just failed": any(call.outcome in STUMBLES for call in before[-1:]),
        "#failures": math.log1p(sum(call.outcome in STUMBLES for call in before)),
        "#changed": is_changed,
        "#passed": is_changed and any(call.action == "shell" and call.outcome == "ok" for call in after),
    }


def calls_before(events: Sequence[Event], place: int) -> list[ToolCall]:
    return [event for event in events[max(0, place - NEARBY_EVENTS) : place] if isinstance(event, ToolCall)]


def _best_part(scored: Sequence[tuple[str, float]]) -> str:
    best, *others = sorted(range(len(scored)), key=lambda place: -scored[place][1])
    kept, room = {best}, MAX_EXCERPT_CHARS - len(scored[best][0])
    for place in others:
        sentence, score = scored[place]
        if len(sentence) <= room and score >= scored[best][1] - MAX_EXCERPT_GAP:
            kept.add(place)
            room -= len(sentence)
    return shorten(" … ".join(scored[place][0] for place in sorted(kept)), 2 * MAX_EXCERPT_CHARS)


def _weigh(features: Features) -> float:
    return math.fsum(map(mul, map(weights().get, features, repeat(0.0)), features.values()))


@cache
def weights() -> Mapping[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))
