"""Words a choice as a decision record in MADR's shape, from what was said and with nothing made up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vaultlearn.mining.clauses import clauses, gist
from vaultlearn.mining.decisions.choices import Choice
from vaultlearn.mining.decisions.offers import Option, is_reference
from vaultlearn.mining.said.phrasing import as_instruction, sentence
from vaultlearn.model.finding import Item, Section
from vaultlearn.model.moments import day
from vaultlearn.text.words import content_words, words

_FRAME = re.compile(
    r"(?:(?:i(?:['’]d| would)?|we(?:['’]ll| will)?) (?:still |just |really )?"
    r"(?:(?:like|want|prefer|need|decided) to|suggest(?: we)?|say(?: we)?|rather(?: we)?|should|can)"
    r"|i['’]d|i would|we['’]ll|we will|how about we|change (?:in|of) plans?[:,]|on second thought,?|agreed?[,.]) ",
    re.IGNORECASE,
)
_SPAN = r"((?:[^,;.!?()\n]|\.\w){2,120})"
_REASON = re.compile(rf"\b(?:because|since|given that|so that|that way|as it) {_SPAN}", re.IGNORECASE)
_TURNED_DOWN = re.compile(rf"(?:\b(?:instead of|rather than|as opposed to)|(?:,| and) not) {_SPAN}", re.IGNORECASE)
_ACCEPTED = re.compile(r"\b(?:even (?:if|though)|can live with|we accept|at the cost of|trade.?off|downside)\b", re.I)
_UNDOING = re.compile(r"\b(?:revert|undo|scrap|(?:remove|take) (?:this|that|it) (?:again|out)|didn['’]?t work)\b", re.I)
_PHRASE_END = re.compile(r"[,;:] | - | — |\bbecause |\bsince ")
_ASIDE = re.compile(r" (?:because|since|so that|as it) .*")
_CONCLUDING = re.compile(r"i (?:think|guess)|i['’]d|we (?:should|can)|let['’]?s", re.IGNORECASE)
_ASSERTING = re.compile(
    r"(?!(?:but|and|not|please|then|can|instead|i|let['’]?s) )(?:\S+ ){0,6}?"
    r"(?:is|are|it['’]s|makes?|keeps?|gives?|means|needs?|costs?|takes?|has|have|would|won['’]t|can['’]t|too) ",
    re.IGNORECASE,
)
_OBJECTING = re.compile(
    r"n['’]t\b|\b(?:too|not|no|never|cannot|slow\w*|hard\w*|worse|overkill|risk\w*|complex\w*|extra|another|more"
    r"|expensive|breaks?|fails?|needs?)\b",
    re.IGNORECASE,
)
# It still speaks of the moment, or of the speaker.
_UNSETTLED = re.compile(
    r"\b(?:i|current|existing|again|(?:that|this|the) (?:approach|way|setup|plan))\b|\b(?:it|them)$", re.IGNORECASE
)
NO_REASON = "No reason was given."


class Wording(NamedTuple):
    statement: str
    needs_wording: bool


def word(choice: Choice) -> Wording:
    if choice.chosen and (is_reference(choice.clause) or not _order(choice.clause)):
        reason = _reason(choice)
        label = choice.chosen.label
        order = as_instruction(label).rstrip(".") or f"Go with “{label}”"
        return Wording(sentence(f"{order}: {reason}" if reason else order), len(content_words(label)) < 2)
    order = _order(choice.clause)
    return Wording(order or sentence(gist(choice.clause) or choice.clause), not order)


def turned_down(choice: Choice) -> list[str]:
    """The alternatives that lost, whoever named them."""
    named = [_ASIDE.sub("", found[1]).strip() for found in _TURNED_DOWN.finditer(choice.sighting.quote)]
    return [option.label for option in choice.options if option != choice.chosen] or named


def context_section(choice: Choice) -> Section:
    where = f" in {choice.sighting.project}" if choice.sighting.project else ""
    items = [Item(f"Decided on {day(choice.sighting.at)}{where}.")]
    if choice.asked:
        items.append(Item(f"It came up after this request: “{choice.asked}”"))
    return Section("Context", tuple(items))


def decision_items(choice: Choice) -> Iterator[Item]:
    if choice.chosen:
        advice = ", as it recommended" if choice.chosen.recommended else ""
        yield Item(f"Chosen: the agent's option {choice.chosen.mark.upper()}{advice}: {choice.chosen.label}.")
    if reason := _reason(choice):
        yield Item(f"Reason: “{reason}”")
    yield Item(f"In the decider's words: “{choice.sighting.quote}”")


def alternative_items(choice: Choice) -> Iterator[Item]:
    if choice.chosen:
        for option in choice.options:
            yield Item(f"{option.label}. {'Chosen.' if option == choice.chosen else _why_it_lost(option, choice)}")
    else:
        reason = _reason(choice)
        why = f"It lost: “{reason}”" if reason else NO_REASON
        yield from (Item(f"{sentence(label)} {why}") for label in turned_down(choice) if label)
    if choice.built and _UNDOING.search(choice.sighting.quote):
        yield Item(f"What the agent had just written in {_listed(choice.built)} was tried, and undone.")


def consequence_items(choice: Choice) -> Iterator[Item]:
    yield from (Item(f"Accepted: “{clause}”") for clause in clauses(choice.sighting.quote) if _ACCEPTED.search(clause))
    if choice.chosen and choice.chosen.drawback:
        yield Item(f"The agent warned: “{choice.chosen.drawback}”")
    if choice.changed:
        yield Item(f"The agent then changed {_listed(choice.changed)}.")


def _order(clause: str) -> str:
    text = gist(clause)
    while frame := _FRAME.match(text):
        text = gist(text[frame.end() :])
    return "" if is_reference(text) or clause.endswith("?") or _UNSETTLED.search(text) else as_instruction(text)


def _reason(choice: Choice) -> str:
    """What follows "because", what goes before "so", or else what the person asserts in the same breath."""
    if found := _REASON.search(choice.sighting.quote, choice.sighting.quote.find(choice.clause)):
        return found[1].strip()
    grounds, _, conclusion = gist(choice.clause).partition(", so ")
    if _CONCLUDING.match(conclusion) and len(words(grounds)) > 3:
        return grounds
    rest = _PHRASE_END.split(gist(choice.clause), maxsplit=1)[1:]
    return rest[0] if rest and _ASSERTING.match(rest[0]) else ""


def _why_it_lost(option: Option, choice: Choice) -> str:
    chosen = content_words(choice.chosen.label) if choice.chosen else frozenset()
    own_words = (content_words(option.label) - chosen) | {option.mark}
    phrases = (phrase.strip() for clause in clauses(choice.sighting.quote) for phrase in _PHRASE_END.split(clause))
    objections = (each for each in phrases if _OBJECTING.search(each) and len(words(each)) > 2)
    if said := next((each for each in objections if own_words & content_words(each)), ""):
        return f"It lost: “{said}”"
    return f"The agent noted against it: “{option.drawback}”" if option.drawback else NO_REASON


def _listed(files: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in files)
