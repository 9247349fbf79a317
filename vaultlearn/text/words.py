"""Words and rough stems, for comparing short texts. English gets stems; other languages get their words."""

import re
from functools import lru_cache

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")  # the same, several times as fast
_ENDINGS = ("ations", "ation", "ings", "ing", "ies", "ied", "ed", "es", "s", "e", "y")


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


FUNCTION_WORDS = word_set("""
    a about actually after again all already also always am an and any anymore anything are arent as at avoid be
    because been before being both but by can cannot cant could did didnt do does doesnt doing done dont each else
    even ever every for from get go going had has have here how i id if ill im in instead into is isnt it its ive just
    let lets like make makes may maybe me might more much must my need needs never no nope not now of ok okay on one
    only or other our out over please pls prefer rather really remember should shouldnt so some something still stop
    such sure than that thats the their them then there these they thing things think this those to too up us use used
    uses using very want was way we well were what when whenever where which while who why will with without wont
    would yeah yes you your youre
""")


def words(text: str) -> list[str]:
    """In lower case, without apostrophes. In a script without spaces, each character is a word."""
    plain = text.casefold().replace("'", "").replace("’", "")
    return (_ASCII_WORD if plain.isascii() else _WORD).findall(plain)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    ending = next((ending for ending in _ENDINGS if word.endswith(ending) and len(word) - len(ending) >= 3), "")
    base = word[: len(word) - len(ending)] if word != "prs" else "pr"
    return base[:-1] if len(base) > 3 and base[-1] == base[-2] else base


def content_words(text: str) -> frozenset[str]:
    """The stems that say what a text is about."""
    return frozenset(map(stem, set(words(text)) - FUNCTION_WORDS))


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The cosine of two sets: 0 when they share nothing, 1 when they are equal."""
    return float(len(first & second) / (len(first) * len(second)) ** 0.5) if first and second else 0.0
