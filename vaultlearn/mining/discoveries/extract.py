"""What a session claims, and the notes that it touches."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.mining.clauses import gist, own_paragraphs
from vaultlearn.mining.discoveries.diagnoses import calls_before, retracts, score_replies
from vaultlearn.mining.discoveries.incident import project_files, shows_our_lists
from vaultlearn.mining.miner import is_pasted, last_reply, passage, sighting_of, without_emphasis
from vaultlearn.mining.recoveries.errors import error_of
from vaultlearn.mining.recoveries.extract import Stumble, extract_stumbles
from vaultlearn.mining.turns import Exchange, exchanges
from vaultlearn.model.graph import NoteMention, Trail
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Event, Reply, Session, ToolCall, Turn
from vaultlearn.shell.parser import program_name, simple_commands
from vaultlearn.shell.programs import VERBS
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words, sentences, word_set, words

MAX_MENTIONS = 500  # of a session
MAX_FILES = 20
MAX_NAME = 200
MAX_QUOTE = 300

_WIKILINK = re.compile(r"\[\[([^\[\]\n|#]{1,200}+)[^\[\]\n]{0,200}+\]\]")
_EXTENSION = re.compile(r"\.(?:md|MD)\b")
_ID = re.compile(r"\b[g-z][0-9a-f]{7}\b")
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_BEFORE_A_FILE_NAME = re.compile(r"[\n`\"“(\[<@*]|\.md\b|\s(?=[/~]|\.{1,2}/|[A-Za-z]:\\)")
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:")
_VIEWERS = word_set("cat sed head tail less more bat nl type get-content")


def trail_of(session: Session) -> Trail:
    mentions: dict[tuple[str, str, str, str], NoteMention] = {}
    step, prompted = 0, False
    for event in session.events:
        step += isinstance(event, Turn)
        prompted = prompted or shows_our_lists(event)
        for mention in _mentions(session, event, step, prompted) if len(mentions) < MAX_MENTIONS else ():
            mentions.setdefault((mention.target, mention.how, mention.sighting.role, mention.written_in), mention)
    resumed = bool(session.events) and session.events[0].at > session.started
    edited = project_files([call for call in session.calls if call.action == "edit"], session.folder)
    kept = tuple(mentions.values())[:MAX_MENTIONS]
    return Trail(session.id, session.started, session.parent, resumed, kept, session.project, tuple(edited[:MAX_FILES]))


def names_in(text: str, folder: str) -> Iterator[tuple[str, int]]:
    """Each name that may be a note's, with its offset."""
    for link in _WIKILINK.finditer(text) if "[[" in text else ():
        yield link[1].strip().removesuffix("\\").removesuffix(".md"), link.start()
    for end in (extension.start() for extension in _EXTENSION.finditer(text)):
        name = _BEFORE_A_FILE_NAME.split(text[max(0, end - MAX_NAME) : end])[-1]
        yield _located(unquote(name.strip()) + ".md", folder), end
    has_digits = b"0" * 7 in text.encode("ascii", "replace").translate(_HEX_AS_ZERO)  # far quicker than the pattern
    for found in _ID.finditer(text) if has_digits else ():
        yield found[0], found.start() + 1


def _mentions(session: Session, event: Event, step: int, prompted: bool) -> Iterator[NoteMention]:
    if isinstance(event, Turn | Reply):
        for name, offset in names_in(event.text, session.folder):
            yield NoteMention(
                name, "named", sighting_of(session, event, _line_around(event.text, offset)), step, prompted
            )
    elif isinstance(event, ToolCall) and event.outcome in ("ok", "unknown"):
        for file in _note_files(event):
            path, sighting = _located(file, session.folder), sighting_of(session, event, file)
            yield NoteMention(path, "edited" if event.action == "edit" else "read", sighting, step, prompted)
            for name, offset in names_in(event.detail, "") if event.action == "edit" else ():
                written = sighting_of(session, event, _line_around(event.detail, offset))
                yield NoteMention(name, "named", written, step, prompted, written_in=path)


def _note_files(call: ToolCall) -> list[str]:
    paths = list(call.paths)
    if call.action == "shell" and ".md" in call.subject:
        viewing = (words for words in simple_commands(call.subject) if program_name(words[0]).lower() in _VIEWERS)
        paths = [word for words in viewing for word in words[1:]]
    return [path for path in paths if path.lower().endswith(".md")]


def _located(path: str, folder: str) -> str:
    return path if _ABSOLUTE.match(path) else posixpath.join(folder, path)


def _line_around(text: str, offset: int) -> str:
    start, end = max(0, offset - MAX_QUOTE // 2), offset + MAX_QUOTE // 2
    before, after = text[start:offset].rpartition("\n"), text[offset:end].partition("\n")
    opening = "…" if start and not before[1] else ""
    closing = "…" if end < len(text) and not after[1] else ""
    return f"{opening}{before[2]}{after[0]}{closing}".strip()


# A remark founds nothing. It can re-derive a discovery, or become one by joining two notes.
Origin = Literal["diagnosis", "flag", "memory_note", "elaboration", "remark"]

MIN_STEMS = 4
MAX_SENTENCES = 40
MAX_LENGTH = 600
ELABORATION_WORDS = 60
MAX_DIAGNOSES_OF_A_REPLY = 3
MIN_KEPT_ODDS = -2.7

_FLAG = re.compile(
    r"\b(?:(?:(?:that|this|here|it)(?:['’]?s| is| was) )?(?:the |an? )?(?:really |very )?"
    r"(?:key|real|big|main|important|crucial|core) (?:insight|discovery|reali[sz]ation|takeaway)"
    r"(?: here)?(?: is(?: that)?)?"
    r"|(?:that|this)(?:['’]?s| is) (?:the|an?) "
    r"(?:insight|breakthrough|(?:key|important|crucial) (?:finding|observation))"
    r"|(?:write|note|jot) (?:this|that|it) down|(?:make|take) a note of (?:this|that)"
    r"|(?:(?:that|this)(?:['’]?s| is) )?worth (?:writing down|noting down|a note)"
    r"|(?:save|capture|record) (?:this|that) (?:insight|discovery)|eureka)\b",
    re.IGNORECASE,
)
_FLAG_CUES = word_set("insight discovery reali takeaway breakthrough finding observation down note eureka")
_NO_FLAG = re.compile(
    r"\b(?:not|don['’]?t|didn['’]?t|isn['’]?t|never|no need|what|what['’]s|did you|if)\b", re.IGNORECASE
)
_DESTINATION = re.compile(r" (?:in|into|to|on|as) (?!(?:the|my|your) (?:vault|notes))", re.IGNORECASE)
_MEMORY_NOTE = re.compile(r"(?<!`)<memory_note>((?:[^<]|<(?!/?memory_note>))*+)</memory_note>")
_INSIGHT = re.compile(
    r"\b(?:i(?:['’]ve| have)? (?:just |finally )?(?:reali[sz]ed?|figured out|understand now)|turns out|dawned on me"
    r"|the (?:real|actual|underlying|deeper) (?:reason|cause|problem|issue|pattern)|the root cause|in other words"
    r"|(?:which|that|this) explains|(?:is|are) (?:really|fundamentally|essentially) (?:a|an|the|just|about))\b",
    re.IGNORECASE,
)
_REASONING = re.compile(r"\b(?:because|which means|that means|therefore|so|since|that['’]s why|hence|whenever)\b", re.I)
_STATING = re.compile(r"\b(?:because|is|are|was|were|has|have|means?|causes?|comes?|happens?|only)\b", re.IGNORECASE)
_ASKING = re.compile(r"\b(?:(?:can|could|would) you|please|let['’]?s|i(?: want|['’]d like))\b", re.IGNORECASE)


class Claim(Struct, frozen=True, omit_defaults=True, gc=False):
    sighting: Sighting
    origin: Origin = "remark"
    gist: str = ""  # the heart of a longer quote
    flag: Sighting | None = None  # the person's words, where they flagged the agent's
    names: tuple[str, ...] = ()  # what may be notes
    prompted: bool = False  # as for a mention
    odds: float = 0.0  # in log-odds, that it is a diagnosis
    around: str = ""  # the sentences on either side
    error: str = ""  # the one that the agent had just met
    files: tuple[str, ...] = ()  # the names of those that it was working on

    @property
    def text(self) -> str:
        return self.gist or self.sighting.quote


class Traces(Struct, frozen=True):
    trail: Trail
    claims: tuple[Claim, ...]
    stumbles: tuple[Stumble, ...] = ()


def extract_claims(session: Session) -> list[Traces]:
    shown = next((event.at for event in session.events if shows_our_lists(event)), None)
    claims = [claim for exchange in exchanges(session) for claim in _said(session, exchange)]
    claims += [claim for event in session.events if isinstance(event, Reply) for claim in _noted(session, event)]
    completed = (
        replace(
            claim,
            names=tuple(name for name, _ in names_in(claim.sighting.quote, session.folder)),
            prompted=shown is not None and claim.sighting.at >= shown,
        )
        for claim in claims
    )
    diagnoses = (claim for claim in _diagnoses(session) if shown is None or claim.sighting.at < shown)
    return [Traces(trail_of(session), (*completed, *diagnoses), tuple(extract_stumbles(session)))]


def _diagnoses(session: Session) -> Iterator[Claim]:
    for place, reply, scored in score_replies(session):
        best = sorted(range(len(scored)), key=lambda number: -scored[number][1])[:MAX_DIAGNOSES_OF_A_REPLY]
        best = [
            number for number in best if scored[number][1] >= MIN_KEPT_ODDS and len(scored[number][0]) <= MAX_LENGTH
        ]
        if retracts(reply.text):
            best += [number for number, (each, _) in enumerate(scored) if number not in best and retracts(each)]
        if not best or "<memory_note>" in reply.text:
            continue
        calls = calls_before(session.events, place)
        error = next((error.fragment for error in map(error_of, reversed(calls)) if error), "")
        files = tuple({posixpath.basename(path.replace("\\", "/")): None for call in calls for path in call.paths})
        for number in best:
            quote, odds = scored[number]
            neighbours = (scored[other][0] for other in (number - 1, number + 1) if 0 <= other < len(scored))
            around = " ".join((quote, *neighbours))[: 2 * MAX_LENGTH]
            sighting = sighting_of(session, reply, quote)
            yield Claim(sighting, "diagnosis", odds=round(odds, 2), around=around, error=error, files=files)


def _noted(session: Session, reply: Reply) -> Iterator[Claim]:
    for note in _MEMORY_NOTE.finditer(reply.text) if "<memory_note>" in reply.text else ():
        if _says_enough(note[1]):
            yield Claim(sighting_of(session, reply, shorten(note[1].strip(), MAX_LENGTH)), "memory_note")


def _said(session: Session, exchange: Exchange) -> list[Claim]:
    turn = exchange.turn
    lines = (line for paragraph in own_paragraphs(turn.text) for line in paragraph)
    said = [sentence for line in lines for sentence in sentences(line)][:MAX_SENTENCES]
    if not said or turn.how in ("command", "answer"):
        return []
    assertions = list(filter(_is_assertion, said))
    founding = _flagged(session, exchange, said) or _elaborated(session, exchange, said, assertions)
    remarks = (Claim(sighting_of(session, turn, shorten(each, MAX_LENGTH))) for each in assertions)
    claims = [founding] if founding else list(remarks)
    return claims if claims and (claims[0].origin == "flag" or not is_pasted(said)) else []


def _flagged(session: Session, exchange: Exchange, said: Sequence[str]) -> Claim | None:
    """What the person marked: their own words after the flag or before it, or else the agent's last."""
    places = [place for place, sentence in enumerate(said) if _is_flag(sentence)]
    if not places:
        return None
    start = places[0]
    for nearby in (said[start : start + 3], said[max(0, start - 2) : start + 1]):
        parts = (gist(part.strip(" ,:;—–-")) for sentence in nearby for part in _parts_beside_flags(sentence))
        if own := [part for part in parts if _is_assertion(part, least=MIN_STEMS - 1)]:
            quote = shorten(passage(exchange.turn.text, nearby), MAX_LENGTH)
            return Claim(sighting_of(session, exchange.turn, quote), "flag", shorten(". ".join(own), MAX_LENGTH))
    reply = last_reply(exchange.before)
    point = next((note.sighting.quote for note in _noted(session, reply)), _main_point(reply.text)) if reply else ""
    if not reply or not point:
        return None
    flag = sighting_of(session, exchange.turn, said[start])
    return Claim(sighting_of(session, reply, point), "flag", one_line(without_emphasis(point)), flag)


def _is_flag(sentence: str) -> bool:
    """A request to write something down in the README is a task, and no flag."""
    flag = any(map(sentence.lower().__contains__, _FLAG_CUES)) and _FLAG.search(sentence)
    return bool(
        flag and not _NO_FLAG.search(sentence[: flag.start()][-25:]) and not _DESTINATION.match(sentence, flag.end())
    )


def _parts_beside_flags(sentence: str) -> list[str]:
    return [] if sentence.endswith("?") else _FLAG.split(sentence)


def _main_point(reply: str) -> str:
    prose = (line for line in reply.split("```")[0].splitlines() if not line.lstrip().startswith(("#", "|")))
    assertions = [each for line in prose for each in sentences(line.strip()) if _is_assertion(each)]
    return shorten(_heart(assertions), MAX_LENGTH) if assertions else ""


def _elaborated(session: Session, exchange: Exchange, said: Sequence[str], assertions: Sequence[str]) -> Claim | None:
    """A long explanation in the person's own words, which arrives at something."""
    text = " ".join(assertions)
    is_long = len(text.split()) >= max(ELABORATION_WORDS, 2 * len(" ".join(said).split()) // 3)
    if not is_long or not _INSIGHT.search(text) or len(_REASONING.findall(text)) < 2:
        return None
    heart = _heart(assertions)
    place = said.index(heart)
    quote = shorten(passage(exchange.turn.text, said[place : place + 4]), MAX_LENGTH)
    return Claim(sighting_of(session, exchange.turn, quote), "elaboration", shorten(gist(heart), MAX_LENGTH))


def _heart(assertions: Sequence[str]) -> str:
    return max(
        assertions, key=lambda each: (bool(_FLAG.search(each) or _INSIGHT.search(each)), bool(_REASONING.search(each)))
    )


def _is_assertion(sentence: str, least: int = MIN_STEMS) -> bool:
    if sentence.endswith(("?", ":")) or _ASKING.search(sentence) or not _says_enough(sentence, least):
        return False
    opening = next(iter(words(gist(sentence)[:40])), "")
    # "Retry storms happen because…" opens like an order.
    return opening not in VERBS or bool(_STATING.search(sentence))


def _says_enough(text: str, least: int = MIN_STEMS) -> bool:
    return len(content_words(text[:MAX_LENGTH])) >= least
