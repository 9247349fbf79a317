"""Scores lessons against a text by their words. It is all that a hook has time for, and half of `recall`'s fit."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, pairwise

from vaultlearn.hooks.snapshot import Term
from vaultlearn.text.negation import without_ruled_out
from vaultlearn.text.words import FUNCTION_WORDS, sentences, word_set, words

MIN_SCORE = 0.38
MIN_TRIGGER_SHARE = 0.7
MAX_CHARACTERS = 4000
EVERYDAY_WEIGHT = 0.35
SHORT_FORMS = {
    "pr": "pull request", "mr": "merge request", "db": "database", "dep": "dependency", "repo": "repository",
    "doc": "documentation", "config": "configuration", "env": "environment", "dir": "directory", "msg": "message",
}  # fmt: skip
FOREIGN_FUNCTION_WORDS = word_set("""
    и в во не на с со а но что чтобы как это этот эту то по к у из за от до для при перед после если когда или же бы ты
    мы я мне нам его все всегда никогда только надо нужно делай используй пожалуйста
    der die das den dem ein eine einen und oder nicht nie immer mit für von vor nach zu ist bitte auf bei
    el la los las un una de del en y que con para por antes siempre nunca le les une des du et pas pour avant dans avec
    toujours jamais uma não sempre da na
    항상 절대 반드시 전에 후에 먼저 그리고 이 그 저 좀 때 것 말고 하지 마 마세요 해줘 주세요
""")
_PHRASES = {long: short for short, long in SHORT_FORMS.items() if " " in long}
_LONG_WORDS = {short + plural: long for short, long in SHORT_FORMS.items() if " " not in long for plural in ("", "s")}
_FUNCTION_CHARACTERS = frozenset("的了把被在是我你他她它们这那个一和与或也都就要先再前之请帮给让吗呢吧啊不别很必何時方")
_KOREAN_ENDINGS = word_set("에서 으로 에게 부터 까지 을 를 은 는 이 가 에 의 로 와 과 도 만")
_OPENERS = word_set("please pls now ok okay yes then and just go ahead can could you lets")


def keywords(text: str) -> list[str]:
    """The words that say what a text is about, not yet stemmed. Chinese gives each pair of characters."""
    text = text.casefold()
    for long, short in _PHRASES.items():
        text = text.replace(long, short)
    found = words(text)
    if not text.isascii():
        found = [piece for script, run in groupby(found, script_of) for piece in _pieces(script, list(run))]
    telling = (word for word in found if word not in FUNCTION_WORDS and word not in FOREIGN_FUNCTION_WORDS)
    return [_LONG_WORDS.get(word, word) for word in telling]


def rank(prompt: str, look_up: Callable[[set[str]], Mapping[str, Term]]) -> list[int]:
    """The lessons that some sentence of the prompt is about, best first."""
    asked = {sentence: found for sentence in _sentences(prompt) if (found := keywords(sentence))}
    known = look_up({word for found in asked.values() for word in found})
    # The more sentences, the likelier that one matches by chance.
    bar = MIN_SCORE * len(asked) ** 0.1
    best: dict[int, float] = {}
    for sentence in asked:
        for lesson, score, is_telling in scores(sentence, known):
            if is_telling and score >= bar:
                best[lesson] = max(score, best.get(lesson, 0))
    return sorted(best, key=lambda lesson: (-best[lesson], lesson))


def scores(sentence: str, known: Mapping[str, Term]) -> Iterator[tuple[int, float, bool]]:
    """Each lesson that shares a term, its cosine with the sentence, and whether what they share is enough to go by.

    The cosine is with the lesson's trigger where the sentence names most of that. One common word is enough only if
    it is that trigger and the sentence asks for it, as in "commit this".
    """
    found = (known.get(word) or Term(word, plain_weight(word), False, []) for word in keywords(sentence))
    terms = {term.stem: term for term in found}
    size = sum(term.weight for term in terms.values())
    verb = known.get(next((word for word in words(sentence) if word not in _OPENERS), ""))
    shared: dict[int, list[tuple[Term, float, float]]] = defaultdict(list)
    for term in terms.values():
        for lesson, of_lesson, of_trigger in term.postings:
            shared[lesson].append((term, of_lesson, of_trigger))
    for lesson, matches in shared.items():
        weight = of_lesson = of_trigger = 0.0
        for term, in_lesson, in_trigger in matches:
            weight, of_lesson, of_trigger = weight + term.weight, of_lesson + in_lesson, of_trigger + in_trigger
        is_trigger = of_trigger > MIN_TRIGGER_SHARE
        covered = min(max(of_lesson, of_trigger) if is_trigger else of_lesson, 1)
        is_one_common_word = _is_one_common_word([term for term, _, _ in matches])
        is_asked_for = is_trigger and verb is not None and verb.stem == matches[0][0].stem
        is_telling = weight > EVERYDAY_WEIGHT and (is_asked_for or not is_one_common_word)
        yield lesson, (covered * weight / size) ** 0.5, is_telling


def _is_one_common_word(terms: list[Term]) -> bool:
    """A Chinese word of three characters is two pairs."""
    is_one = len(terms) == 1 or (len(terms) == 2 and "\u3400" <= terms[0].stem[-1] == terms[1].stem[0])
    return is_one and all(term.is_common for term in terms)


def plain_weight(word: str) -> float:
    return EVERYDAY_WEIGHT if len(word) == 1 or word.isdigit() else 1.0


def script_of(word: str) -> str:
    first = word[0]
    if "\u3040" <= first < "\u30a0" or first in _FUNCTION_CHARACTERS:
        return "grammar"  # hiragana spells Japanese endings and particles
    if "\u30a0" <= first <= "\u30ff":
        return "katakana"
    if "\u3400" <= first <= "\u9fff" or "\u0e00" <= first <= "\u0e7f":
        return "unspaced"
    return "hangul" if "\uac00" <= word[-1] <= "\ud7a3" else "spaced"


def _pieces(script: str, run: list[str]) -> list[str]:
    if script == "unspaced":
        return [one + other for one, other in pairwise(run)] or run
    if script == "katakana":
        return ["".join(run).rstrip("ー") or "ー"]
    if script == "hangul":
        return [_without_korean_endings(word) for word in run if word not in FOREIGN_FUNCTION_WORDS]
    return run if script == "spaced" else []


def _without_korean_endings(word: str) -> str:
    """Takes off particles, and the forms of 하다 that make a noun a verb."""
    word = next((word[:at] for at in range(2, len(word)) if word[at] in "하해했할합한"), word)
    while ending := max((each for each in _KOREAN_ENDINGS if word[2:].endswith(each)), key=len, default=""):
        word = word.removesuffix(ending)
    return word


def _sentences(prompt: str) -> list[str]:
    """Fenced text is passed over, and so is the middle of a long paste: a person's own words stand at its ends."""
    text = "\n".join(prompt.split("```")[::2])
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    return [without_ruled_out(each) for each in sentences(text.casefold().replace("’", "'").replace("; ", "\n"))]
