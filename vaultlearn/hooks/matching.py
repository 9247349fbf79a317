"""Finds the lessons that a text is about by their words, since no model loads in the time that a hook has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from vaultlearn.hooks.snapshot import Posting
from vaultlearn.text.words import content_words, word_set

THRESHOLD = 0.38
MAX_CHARACTERS = 4000
EVERYDAY_WEIGHT = 0.35
# Stems that turn up in any programming task, so that sharing one says little.
_EVERYDAY = word_set("""
    add agent ask better call cas chang check cod command correct creat current data error exist feat featur fil find
    first fix follow function giv good help implement issu keep know lin list look mean nam new next number old onc
    open option own part per problem project put read remov repo result right run sam say see seem set show start
    step support tak task tell tim try two updat user valu work writ
""")


def index_lessons(lessons: Sequence[tuple[str, str]]) -> Iterator[Posting]:
    """The postings of each (statement, trigger)."""
    terms = [content_words(f"{statement} {trigger}") for statement, trigger in lessons]
    spread = Counter(term for found in terms for term in found)
    # A term that many lessons share tells them apart less.
    crowd = max(len(lessons) / 25, 3)
    weights = {term: _plain_weight(term) / (1 + (count - 1) / crowd) for term, count in spread.items()}

    def shares(part: frozenset[str]) -> dict[str, float]:
        whole = sum(weights[term] for term in sorted(part))
        return {term: weights[term] / whole for term in part}

    for position, (found, (_, trigger)) in enumerate(zip(terms, lessons, strict=True)):
        occasions = [shares(content_words(occasion)) for occasion in trigger.split(" or ")]
        for term, share in shares(found).items():
            yield term, position, weights[term], share, max(occasion.get(term, 0.0) for occasion in occasions)


def rank(text: str, look_up: Callable[[set[str]], Iterable[Posting]]) -> list[int]:
    """The lessons that some sentence of the text is about, best first."""
    sentences = set(filter(None, map(content_words, _sentences(text))))
    postings = defaultdict(list)
    for posting in look_up({term for sentence in sentences for term in sentence}):
        postings[posting[0]].append(posting)
    # The more sentences, the likelier that one matches by chance.
    bar = THRESHOLD * len(sentences) ** 0.1
    best: dict[int, float] = {}
    for sentence in sentences:
        for lesson, score in _scores(sorted(sentence), postings):
            if score >= bar:
                best[lesson] = max(score, best.get(lesson, 0))
    return sorted(best, key=lambda lesson: (-best[lesson], lesson))


def _scores(sentence: list[str], postings: dict[str, list[Posting]]) -> Iterator[tuple[int, float]]:
    """The cosine of the sentence with each lesson, or with its trigger where the sentence names most of that."""
    size = sum(postings[term][0][2] if term in postings else _plain_weight(term) for term in sentence)
    shared: dict[int, tuple[float, float, float]] = {}
    for term in sentence:
        for _, lesson, weight, of_lesson, of_trigger in postings.get(term, ()):
            sums = shared.get(lesson, (0.0, 0.0, 0.0))
            shared[lesson] = sums[0] + weight, sums[1] + of_lesson, sums[2] + of_trigger
    for lesson, (weight, of_lesson, of_trigger) in shared.items():
        if weight > EVERYDAY_WEIGHT:
            covered = max(of_lesson, min(of_trigger, 1)) if of_trigger > 0.7 else of_lesson
            yield lesson, (covered * weight / size) ** 0.5


def _plain_weight(term: str) -> float:
    return EVERYDAY_WEIGHT if term in _EVERYDAY or len(term) == 1 or term.isdigit() else 1.0


def _sentences(text: str) -> list[str]:
    """Fenced text is passed over, and so is the middle of a long paste: a person's own words stand at its ends."""
    text = "\n".join(text.split("```")[::2])
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    for end in (". ", "! ", "? ", "; ", "。"):
        text = text.replace(end, "\n")
    return text.splitlines()
