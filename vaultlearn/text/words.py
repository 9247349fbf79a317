"""Words, stems, sentences and token counts. English and Russian get stems; other languages keep their words."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import filterfalse

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Each pattern is compiled at first use, since they would take a tenth of a hook's time.
_WORD = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+"
_ASCII = bytes(range(128))
_FOLDED = bytes(ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256))
_SENTENCE = (
    r"(?m)(?:^(?:[-*•]|\d{1,2}[.)])[^\S\n]++)?+"
    r"((?:[^.!?。！？\n]++|[.!?](?!\s)|(?:(?<=e\.g|i\.e|etc)|(?<=\.))\.)*+.?)[^\S\n]*+\n*+"
)
_VOWELS = frozenset("aeiouy")
_ENGLISH_ENDINGS = """
    s e es ed ing ings y ies ied ion ions ate ates ated ating ation ations ment ments ement ements ly er ers al ive able
    ity ent ence ency encies ize izes ized izing ization
"""
_RUSSIAN_ENDINGS = """
    а я о е у ю ы и ь й ой ей ом ем ов ев ам ям ах ях ами ями ия ии ию ие ий ией иям иях ый ая ое ые ого ых ую
    ть ать ить ять ай уй ет ит ют ут ует ешь ишь ал ил али или айте ите уйте
"""
BYTES_PER_TOKEN = 4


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
    raw = text.encode(errors="replace")
    if not text.isascii():
        if _has_letters(raw.translate(None, _ASCII)):
            return re.findall(_WORD, text.casefold().replace("'", "").replace("’", ""))
        raw = raw.replace("’".encode(), b"")
    return raw.translate(_FOLDED, b"'").decode().split()  # several times as fast


@lru_cache(maxsize=256)  # most often they are the same few dashes and arrows
def _has_letters(encoded: bytes) -> bool:
    return bool(re.search(_WORD, encoded.decode()))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if word[-1:] == "s" and not _VOWELS.intersection(word) and word.isascii() and len(word) > 2:
        return word[:-1]  # Snowball leaves the plural of an abbreviation, such as PRs
    return _snowball("russian" if "а" <= word[-1:] <= "ё" else "english")(word)


@cache
def _snowball(language: str) -> Callable[[str], str]:
    import Stemmer  # here, since hooks look stems up in their snapshot

    stem_word: Callable[[str], str] = Stemmer.Stemmer(language, 0).stemWord
    return stem_word


def inflections(word: str) -> set[str]:
    """The word, and the usual spellings that share its stem: a table of them lets a hook do without the stemmer."""
    root = stem(word)
    endings = _ENGLISH_ENDINGS if word.isascii() else _RUSSIAN_ENDINGS
    bases = {word, root, root[:-1], root + root[-1:]}
    return {word} | {form for base in bases for ending in ("", *endings.split()) if stem(form := base + ending) == root}


@lru_cache(maxsize=4096)
def content_words(text: str) -> frozenset[str]:
    """The stems that say what a text is about."""
    return frozenset(map(stem, filterfalse(FUNCTION_WORDS.__contains__, words(text))))


def replace_words(text: str, stems: set[str], replacement: str) -> str:
    """A run of words with these stems is replaced as one."""
    marked = re.sub(_WORD, lambda word: "\0" if content_words(word[0]) & stems else word[0], text)
    return re.sub("\0(?:[ _-]?\0)*", lambda _: replacement, marked)


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The cosine of two sets: 0 when they share nothing, 1 when they are equal."""
    return float(len(first & second) / (len(first) * len(second)) ** 0.5) if first and second else 0.0


def sentences(text: str) -> list[str]:
    """No sentence runs over the end of a line, or includes its list marker."""
    return list(filter(None, re.findall(_SENTENCE, "\n".join(text.splitlines()))))


def count_tokens(text: str) -> int:
    """An estimate. Bytes are counted, since other scripts take more tokens for each letter."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)
