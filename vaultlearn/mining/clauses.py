"""Cuts a typed turn into clauses, and tells the person's own from what they pasted."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from vaultlearn.shell.programs import NOUNLIKE, VERBS
from vaultlearn.text.words import FUNCTION_WORDS, content_words, sentences, words

MIN_PASTED_PROBABILITY = 0.35  # the mean over a paragraph or a turn
MAX_LINE = 2000
MAX_LINES = 400

_FENCE = re.compile(r"\s{0,8}(?:```|~~~)")
_QUOTED = re.compile(r"\s{0,8}(?:[>|❯›●⏺⎿│+@{}<\[]|\$ |//|/\*|--|==|#{1,6} |\*\*)|\s{4}|\t")
_MENTION = re.compile(r"@[\w./]|\[\[\w")
# How reviews, reports and logs are laid out, and people in a hurry don't write.
_REPORT = re.compile(
    r"^\W{0,8}(?:\d{1,2}\. )?\W{0,4}(?:high|medium|low|critical|major|minor|nit|p[0-3]|findings?)"
    r"(?: severity\b|\W{0,2}:)"
    r"|^#{1,6} \w|^\s{0,8}(?:[-*] |\d{1,2}\. )?\*\*\w|^traceback |^diff --git ",
    re.IGNORECASE,
)
_SEVERITY = re.compile(r"\W{0,4}\w{3,8} severity\W{0,4}$", re.IGNORECASE)
_OUTPUT = re.compile(
    r"\d\d:\d\d:\d\d|\.\w{1,4}:\d+:|^\s{0,8}(?:\w{0,40}(?:error|exception)|warning|fatal|npm err)[:!\[]", re.I
)
_INTRODUCTION = re.compile(
    r"\b(?:feedback|review|comments?|findings?|errors?|output|logs?|says|said|wrote|message|issue|ticket|fix|this|these"
    r"|got|response|suggestions?)\s?:(?:\s(?!https?://)|$)",
    re.IGNORECASE,
)
_OWN_ORDER = re.compile(r"\b(?:remember|note|mind|rules?|always|never|told you|i said|follow|do)\b", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[(\"'`]?[^\W\d_]+(?:['’-][^\W\d_]+)?[)\"'`]?[.,;:!?]{0,3}")


@lru_cache(maxsize=512)  # several miners ask about each turn
def own_paragraphs(text: str) -> tuple[tuple[str, ...], ...]:
    """The lines that read as typed, by paragraph. Each is a verbatim part of the text."""
    paragraphs = []
    for block in _blocks(text):
        typed = [line.strip().removesuffix("\\") for line in block if _is_prose(line)]
        # Output has lines of plain words too. Among other output, only the line that leads into it is the person's.
        if 3 * len(typed) < 2 * len(block):
            typed = typed[:1] if _is_prose(block[0]) else typed[-1:] if block[0].lstrip().startswith(">") else []
        paragraphs.append(typed)
    return tuple(tuple(paragraph) for paragraph in paragraphs if paragraph)


def _blocks(text: str) -> list[list[str]]:
    """Runs of lines outside code fences, up to where a paste with no marked end begins."""
    blocks: list[list[str]] = [[]]
    fenced, has_fences = False, "```" in text
    for whole in text.splitlines()[:MAX_LINES]:
        line = whole[:MAX_LINE]
        if _FENCE.match(line):
            fenced ^= line.count("```") != 2
            blocks.append([])
        elif fenced or not line.strip():
            blocks.append([])
        elif _REPORT.search(line):
            if _SEVERITY.match(line) and sum(map(len, blocks)) == 1:  # the line before it was the finding's title
                return []
            break
        else:
            lead = _lead_in(line)
            blocks[-1].append(lead or line)
            if lead and not has_fences:
                break
    return [block for block in blocks if block]


def _lead_in(line: str) -> str:
    """The words that announce a paste, as in "the bot left this comment: …"."""
    found = _INTRODUCTION.search(line) if ":" in line else None
    lead = line[: found.end()].strip() if found else ""
    return lead if lead and _is_prose(lead) and not _OWN_ORDER.search(lead[-40:]) else ""


def _is_prose(line: str) -> bool:
    if (_QUOTED.match(line) and not _MENTION.match(line)) or _OUTPUT.search(line[:60]):
        return False
    tokens = line.split()
    if not line.isascii() and len(words(line)) > 2 * len(tokens):  # a script without spaces
        return True
    return 5 * sum(bool(_PLAIN_WORD.fullmatch(token)) for token in tokens if len(token) < 40) >= 2 * len(tokens)


MAX_CLAUSE = 300

_JOINT = re.compile(r"(?:[,;] (?:and |but |so )?| and )(?:then |also |afterwards |maybe |please ){0,3}| then ", re.I)
_DICTATION = re.compile(
    r"\b(?:(?:claude|agents?|gemini|skill)[. ]md|memory|instructions?(?: file)?|rules file)\b`?(?: [\w']+){0,4}?"
    r"(?P<joint> that |: )(?=\S+ \S+ \S)",
    re.IGNORECASE,
)
_RECALLED = re.compile(r"\b(?:said|says|wrote|written|states)\b", re.IGNORECASE)
CONDITION = re.compile(r"(?:if|when(?:ever)?|before|after|once|unless|while|during|for|in|on)\b", re.IGNORECASE)
_REQUEST = re.compile(r"(?:(?:can|could) (?:you|we)|let'?s)\b", re.IGNORECASE)
# After one of these, the rest of the sentence depends on it.
_GOVERNING = re.compile(
    r"\b(?:never|always|not|don'?t|stop \w+ing|avoid|if|when(?:ever)?|unless|should|why|how|what|which)\b", re.I
)
_OBJECT_START = frozenset({"a", "an", "the", "it", "them", "this", "that", "all", "everything", "your"})
_FILLER = re.compile(
    r"(?:(?:ok(?:ay)?|yes|yeah|yep|sure|great|good|nice|cool|perfect|thanks|hmm*|ah|oh|ugh|well|so|and|but|also|now"
    r"|then|next|again|btw|actually|please|pls|maybe|just|alright|lgtm|looks good|go ahead|finally|hey|nope|ideally)"
    r"\b(?![-/'’])[\s,.!:;-]*|(?:no|wait|stop|wrong|right|sorry)\s?[,.!:;—-]+\s*"
    r"|no (?=(?:use|we|always|never|don'?t|you|just|please|i)\b)"
    r"|(?:can|could|would|will) (?:you|we|u) |let['’]?s |let us |i(?: want| need|['’]?d like| would like) you to "
    r"|i (?:think|guess|feel like) )",
    re.IGNORECASE,
)
_TRAILING = re.compile(r"[, ](?:please|pls|thanks|too|as well|again|now|for me)$", re.IGNORECASE)


def clauses(text: str) -> list[str]:
    """Verbatim parts of a turn, without what was pasted into it."""
    return [clause for paragraph in own_paragraphs(text) for clause in paragraph_clauses(paragraph)]


@lru_cache(maxsize=1024)  # several miners ask about each turn
def paragraph_clauses(lines: tuple[str, ...]) -> tuple[str, ...]:
    parts: Iterable[str] = lines
    for split in (sentences, _dictated, _requests):
        parts = [piece for part in parts for piece in split(part)]
    return tuple(part.strip()[:MAX_CLAUSE] for part in parts if any(map(str.isalpha, part)))


@lru_cache(maxsize=4096)
def gist(clause: str) -> str:
    """A clause without its greeting and politeness: "ok, can you commit please?" is "commit"."""
    start = 0
    while filler := _FILLER.match(clause, start):
        start = filler.end()
    core = " ".join(clause[start:].split()).rstrip(" .!?:,;")
    trailing = _TRAILING.search(core, len(core) - 12)
    return core[: trailing.start()].rstrip(", ") if trailing else core


def _dictated(sentence: str) -> tuple[str, ...]:
    """Splits "add to AGENTS.md that we use tabs" into the request and the rule."""
    found = (" that " in sentence or ": " in sentence) and _DICTATION.search(sentence[:MAX_CLAUSE])
    if not found:
        return (sentence,)
    frame, rule = sentence[: found.start("joint")], sentence[found.end() :]
    return (rule,) if _RECALLED.search(frame) else (frame, rule)


def _is_balanced(text: str) -> bool:
    return not (text.count("`") % 2 or text.count('"') % 2 or text.count("(") > text.count(")"))


def _requests(sentence: str) -> Iterator[str]:
    """Splits "rebase, then open a PR", and leaves "never commit and push" whole."""
    start = 0
    for joint in _JOINT.finditer(sentence[:MAX_CLAUSE]):
        before, after = sentence[start : joint.start()], sentence[joint.end() :]
        if not _is_balanced(before) or not gist(before):
            continue
        if _REQUEST.match(after) or (_opens_order(gist(before)) and _opens_order(after, strict=True)):
            if _GOVERNING.search(gist(before)) and not _REQUEST.match(after):
                continue
            yield before
            start = joint.end()
    yield sentence[start:]


def _opens_order(text: str, *, strict: bool = False) -> bool:
    first, second = [*words(text[:40]), "", ""][:2]
    return first in VERBS and not (strict and first in NOUNLIKE and second not in _OBJECT_START)


_STANDING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|next time|as a rule|for future reference|i told you"
    r"|how many times|keep in mind|remember(?: this| that|:|,)|(?:don'?t|do not) ever|every time you|whenever you"
    r"|(?:we|you(?: should| must)?) (?:always|never|only ever)|(?:in|for) this (?:repo|repository|project|codebase))\b",
    re.IGNORECASE,
)
_MAY_STAND = re.compile("ever|always|remember|now on|forward|future|time|rule|told|mind|this [rpc]")  # a quick look
_TOLD = re.compile(
    r"remember that (?!we |you |i )(?:\S+ ){1,6}(?:is|are) (?!not allowed|forbidden|banned)", re.IGNORECASE
)
_NO_IMPERATIVE = re.compile(r"(?:[^e]ed|[^s]s|ing|ly)$|^(?:mind|seen|saw|got|heard|thought|knew|said|ran|good|true)$")
_REMINDER = re.compile(r"^(?:(?:don'?t|do not) forget to|make sure (?:to|you)|you (?:must|should)) ", re.IGNORECASE)
_RECALLING = re.compile(r"(?:\bi|\byou|n'?t|not) remember\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def is_standing_order(clause: str) -> bool:
    """Most clauses with "always" or "never" describe a program. An order opens with the word, or says who."""
    if not _MAY_STAND.search(clause.lower()):
        return False
    return is_outright_order(clause) or bool(_STANDING.search(clause) and not _RECALLING.search(clause))


def is_outright_order(clause: str) -> bool:
    """One that leaves the classifier nothing to judge: "never edit…", "remember that…", "from now on…"."""
    order = _REMINDER.sub("", gist(clause))
    if CONDITION.match(order):
        order = gist(order.partition(", ")[2])
    said = words(order)
    if len(said) < 3 or clause.endswith("?"):
        return False
    if said[0] == "remember":
        return said[1] not in ("when", "how", "what", "we", "the")
    verb = said[2] if said[1] == "ever" else said[1]
    is_absolute = said[0] in ("always", "never") or said[:2] == ["dont", "ever"]
    is_verb = verb in VERBS or not (verb in FUNCTION_WORDS or _NO_IMPERATIVE.search(verb))
    return (is_absolute and is_verb) or said[:3] == ["from", "now", "on"]


def is_told_fact(clause: str) -> bool:
    """As in "remember that staging is read-only", which has the words of a rule and only says how things are."""
    return bool(_TOLD.match(gist(clause)))


_CHORE_STEPS = content_words("""
    commit push pr prs pull merge rebase conflict ci comment feedback branch stash squash amend
""")
_CHORE_WORDS = _CHORE_STEPS | content_words("""
    add address ask asked base bot build change check checkout clean code copilot create current delete everything fail
    failure file finished fix git github green handle latest left local look main master new open origin pass raise
    read ready remote request resolve review reviewer see send stage stale submit switch take update work
""")


def is_chore_request(text: str) -> bool:
    """A bare request to commit, push, open a pull request and the like. "Open PRs as drafts" adds something."""
    if _CHORE_STEPS.isdisjoint(content_words(text)):
        return False
    said = {word for word in content_words(gist(_LINK.sub("", text))) if not word[0].isdigit()}
    return bool(said & _CHORE_STEPS) and said <= _CHORE_WORDS and not _QUALIFIED.search(gist(text))


_LINK = re.compile(r"https?://\S+")
_QUALIFIED = re.compile(r"\b(?:never|always|not|don['’]?t|no|only|without|instead|before|unless)\b", re.IGNORECASE)
