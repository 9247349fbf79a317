"""What an instruction asks for and what it refuses. Embeddings put opposites closer than paraphrases."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vaultlearn.text.words import content_words, word_set

MAX_CHARACTERS = 1000

_NEGATIONS = word_set("""
    avoid cannot cant dont doesnt isnt arent mustnt never no not shouldnt wont
    nicht nie niemals kein keine keinen nunca não nao jamais pas niet nooit geen не никогда 不 别 別 勿
""")
_REVERSALS = word_set("without skip disable")  # "never push without testing" asks for testing
_PHRASE_ENDS = word_set(", ; : ! ? . — - ( ) ， 。 but because since so otherwise unless before after when until")
_TOKEN = re.compile(
    r"`[^`]{1,200}`|[,;:!?()—，。不别別勿]|\.(?=\s|$)|[^\s`,;:!?()—，。不别別勿]*[^\s`,;:!?().—，。不别別勿]"
)
_ITEM = r"(?:`[^`]{1,200}`|(?!(?:use|run|always|just)\b)[^\s,;`]{1,60})"
# Other ways to refuse become "not", and negations that refuse nothing go.
_REWRITES = tuple(
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^(?:(?:no|nope|stop|wait)\s*[,.!:;-]+\s*|no (?=use|we|always|never|do|you|just|please|i\b))+", ""),
        (r"\b(?:don'?t|do not|never) forget\b|\bwhy (?:not|\w{2,6}n'?t)\b|\bif (?:there(?:'s| is| are) )?not?\b", ""),
        (r"\bor not\b|^(?:did|are|is|ca|should|does|could)n'?t(?= (?:you|we|this|that|it|the)\b)", ""),
        (r"\b(?:why (?:did|do|are|would) you(?! not)|why(?= \S{1,30}\?)|too many|too much)\b", "not"),
        (r"\b(?:instead of|rather than|(?:stop|quit)(?= \w{1,20}ing\b| (?:it|that|with)\b))", "not"),
        (
            r"\b((?:prefer|choose|pick|favou?r|use)\b[^,;.]{1,60}?) over |\b(prefer (?!to )[^,;.]{1,60}?) to ",
            r"\1\2 not ",
        ),
        (r"^([^,;]{1,80}?) (?:is|are) (?:not allowed|forbidden|banned|prohibited|off.limits)\b", r"not \1"),
        # A negation reaches over the commas of a list, which are dropped for that.
        (rf",(?= (?:{_ITEM}(?: {_ITEM})?, ){{0,8}}(?:(?:{_ITEM} ){{0,2}}n?or|{_ITEM} and) )", ""),
        (r",(?= `[^`]{1,200}`(?:[,.]|$))", ""),
        (r" and (?=(?:use|always|just)\b)", "; "),
    )
)
_REASON = re.compile(r"\b(?:because|since|so that|otherwise|unless)\b", re.IGNORECASE)
_ANTONYMS = {
    stem: next(iter(content_words(opposite)))
    for words, opposite in (("remove delete drop", "add"), ("spaces", "tabs"), ("long", "short"), ("double", "single"))
    for stem in content_words(words)
}


def tagged(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, mark or code span, and whether a negation reaches it."""
    text = text[:MAX_CHARACTERS].replace("’", "'")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    refused = False
    for token in _TOKEN.findall(text):
        word = _bare(token)
        if word in _REVERSALS:
            refused = not refused
        elif word in _NEGATIONS or word in _PHRASE_ENDS:
            refused = word in _NEGATIONS
        yield token, refused


def _bare(token: str) -> str:
    return token.casefold().replace("'", "").strip('*_"')


class Stance(NamedTuple):
    wanted: frozenset[str]
    unwanted: frozenset[str]


@lru_cache(maxsize=20_000)
def stance(text: str) -> Stance:
    """The stems that a text asks for, and those that it refuses. Its reasons take no side."""
    neutral = _NEGATIONS | _REVERSALS
    said = [pair for pair in tagged(_REASON.split(text)[0]) if _bare(pair[0]) not in neutral]
    wanted, unwanted = (content_words(" ".join(token for token, no in said if no == side)) for side in (False, True))
    return Stance(wanted - unwanted, unwanted - wanted)


def opposes(first: str, second: str) -> bool:
    """Whether one may ask for what the other refuses. That keeps two texts apart, and is too little for a conflict."""
    one, other = stance(first), stance(second)
    return _refuses(one, other) or _refuses(other, one) or differ_by_antonym(one.wanted, other.wanted)


def _refuses(refusing: Stance, asking: Stance) -> bool:
    contested = refusing.unwanted & asking.wanted
    if not contested:
        return False
    if refusing.wanted & asking.unwanted:
        return True
    # "never use npm" agrees with "use pnpm, not npm", and "no trivial tests" is no refusal of "add tests".
    agreed = refusing.unwanted & asking.unwanted or (refusing.wanted and refusing.wanted <= asking.wanted)
    return not agreed and 3 * len(contested) >= 2 * len(refusing.unwanted) and 3 * len(contested) >= len(asking.wanted)


def differ_by_antonym(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether the stems are the same but for a word and its opposite."""
    only_first, only_second = first - second, second - first
    if len(only_first) != 1 or len(only_second) != 1:
        return False
    [one], [other] = only_first, only_second
    return _ANTONYMS.get(one) == other or _ANTONYMS.get(other) == one
