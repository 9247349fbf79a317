"""What an instruction asks for and what it refuses. Embeddings put opposites closer than paraphrases.

The prompt hook loads this, so no pattern is compiled and no word is stemmed until it is needed.
"""

import re
from collections import namedtuple
from collections.abc import Iterator
from functools import lru_cache

from vaultlearn.text.words import content_words, word_set, words

MAX_CHARACTERS = 1000

_NEGATIONS = word_set("""
    avoid cannot cant dont doesnt isnt arent mustnt never no not shouldnt wont
    nicht nie niemals kein keine keinen nunca não nao jamais pas niet nooit geen не никогда 不 别 別 勿
""")
_REVERSALS = word_set("without skip disable")  # "never push without testing" asks for testing
_PHRASE_ENDS = word_set(", ; : ! ? . — - ( ) ， 。 but because since so otherwise unless before after when until")
# In a prompt, an order not to do something opens its phrase or follows a lead-in, or else has one of these forms.
_LEAD_INS = _PHRASE_ENDS | {"", *word_set("please and just then now also")}
_OTHER_ORDERS = r"\b(?:without|instead of|don'?t want you to|(?:should|must)n'?t|(?:do|should|must|let's|to) not)\b"
_TOKEN = r"`[^`]{1,200}`|[,;:!?()—，。不别別勿]|\.(?=\s|$)|[^\s`,;:!?()—，。不别別勿]*[^\s`,;:!?().—，。不别別勿]"
_ITEM = r"(?:`[^`]{1,200}`|(?!(?:use|run|always|just)\b)[^\s,;`]{1,60})"
# Other ways to refuse become "not", and negations that refuse nothing go.
_REWRITES = (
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
# Such an order in Chinese, Japanese, Korean and Russian, where it shows in the verb, and may follow what it is about.
_FOREIGN_ORDERS = (
    r"(?:不要|不用|不必|无需|请勿|(?:\b|先|请)别)(?!忘|人)[^，；,]*"
    r"|[^、,]{0,80}(?:ないで(?!す)|不要です|なくていい)"
    r"|[^,]{0,80}지 ?(?:마(?:세요|라)?|말\w*)\b"
    r"|\b(?:не (?:надо|нужно|(?!забудь)\w+[йиь](?:те)?\b)|без\b)[^,]*"
)
_REASON = r"(?i)\b(?:because|since|so that|otherwise|unless)\b"
_ANTONYMS = ("remove add", "delete add", "drop add", "spaces tabs", "long short", "double single")

Stance = namedtuple("Stance", "wanted unwanted")  # each a frozenset of stems


def tagged(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, mark or code span of a rule, and whether a negation reaches it."""
    text = text[:MAX_CHARACTERS].replace("’", "'")
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return _reached(re.findall(_TOKEN, text))


def without_ruled_out(sentence: str) -> str:
    """A prompt's sentence, in lower case, without what it forbids. "The tests don't run" only reports."""
    if not sentence.isascii():
        sentence = re.sub(_FOREIGN_ORDERS, " ", sentence)
    if {*_NEGATIONS, *_REVERSALS, "instead"}.isdisjoint(words(sentence)):
        return sentence
    tokens = re.findall(_TOKEN, re.sub(_OTHER_ORDERS, ", never", sentence))
    bare, kept = ["", *map(_bare, tokens), ""], []
    for token, previous, word, following in zip(tokens, bare, bare[1:], bare[2:], strict=False):
        gives_order = previous in _LEAD_INS and word != "not" and word.isascii() and following != "forget"
        if gives_order or not (word in _NEGATIONS or word in _REVERSALS):
            kept.append(token)
    return " ".join(token for token, refused in _reached(kept) if not refused)


def _reached(tokens: list[str]) -> Iterator[tuple[str, bool]]:
    refused = False
    for token in tokens:
        word = _bare(token)
        if word in _REVERSALS:
            refused = not refused
        elif word in _NEGATIONS or word in _PHRASE_ENDS:
            refused = word in _NEGATIONS
        yield token, refused


def _bare(token: str) -> str:
    return token.casefold().replace("'", "").strip('*_"')


@lru_cache(maxsize=20_000)
def stance(text: str) -> Stance:
    """The stems that a text asks for, and those that it refuses. Its reasons take no side."""
    neutral = _NEGATIONS | _REVERSALS
    said = [pair for pair in tagged(re.split(_REASON, text)[0]) if _bare(pair[0]) not in neutral]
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
    return len(only_first) == len(only_second) == 1 and only_first | only_second in map(content_words, _ANTONYMS)
