"""Claims that teach one lesson, and the groups that the vault's lessons already are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.said.claims import Claim, read_claims
from vaultlearn.mining.said.instruments import instrument_of
from vaultlearn.mining.said.remarks import Remark, is_foreign
from vaultlearn.mining.said.topics import topic_worded
from vaultlearn.mining.taken import taken_by
from vaultlearn.mining.tastes.aspects import TASTE
from vaultlearn.model.lesson import OPEN_STATUSES, SAID_KINDS, Lesson, Sighting
from vaultlearn.text.words import content_words


@dataclass(eq=False)
class Group:
    lesson: Lesson | None = None
    topic: str = ""
    claims: list[Claim] = field(default_factory=list)
    anchor: Claim | None = None  # a statement that someone wrote, which draws quotes and is no evidence
    filed: int = 0  # how many of the claims, from the first, were the lesson's already
    grew: bool = False
    ties: dict[Claim, float] = field(default_factory=dict)  # the probability that a doubtful member belongs

    @property
    def members(self) -> list[Claim]:
        return [*self.claims, self.anchor] if self.anchor else self.claims

    @property
    def recurs(self) -> bool:
        return len({claim.sighting.session for claim in self.claims}) > 1

    @property
    def instrument(self) -> str:
        """The one that most of its claims name."""
        named = Counter(claim.remark.instrument for claim in self.claims)
        return next((name for name, count in named.items() if 2 * count > len(self.claims)), "")

    def settle(self) -> None:
        """Keeps one claim for each turn, as the ledger does: the filed one, else the strongest. Oldest first."""
        new = sorted(self.claims[self.filed :], key=lambda claim: claim.strength)
        by_turn = {claim.sighting.turn: claim for claim in (*new, *self.claims[: self.filed])}
        self.grew = len(by_turn) > self.filed
        self.claims = sorted(by_turn.values(), key=lambda claim: (claim.sighting.at, claim.sighting.turn))


def plain_topics(claims: Sequence[Claim]) -> dict[str, float]:
    """The topics that at least one of the claims plainly is, each with the fits of all the claims to it, summed."""
    plain = dict.fromkeys(claim.topic for claim in claims if claim.is_plain)
    return {topic: sum(claim.fit_to(topic) for claim in claims) for topic in plain}


def leading_topic(claims: Sequence[Claim]) -> str:
    fits = plain_topics(claims)
    return max(sorted(fits), key=fits.__getitem__, default="")


def existing_groups(remarks: Sequence[Remark], context: MiningContext) -> tuple[list[Group], list[Remark]]:
    """A group for each lesson that a person's words can belong to, and the remarks that are in none of them."""
    filed: dict[str, dict[str, Remark]] = defaultdict(dict)
    unfiled = []
    is_discovery = taken_by({"discovery"}, context)
    for remark in remarks:
        if lesson_id := context.filed_under(remark.sighting, SAID_KINDS):
            filed[lesson_id].setdefault(remark.sighting.turn, remark)
        elif not is_discovery(remark.sighting):
            unfiled.append(remark)
    lessons = [lesson for _, lesson in sorted(context.lessons.items()) if _takes_quotes(lesson)]
    for lesson in lessons:
        # A quote whose log is gone still counts.
        for sighting in context.filed.get(lesson.id, lesson.evidence):
            if sighting.role == "person" and sighting.turn not in filed[lesson.id]:
                filed[lesson.id][sighting.turn] = _bare(sighting)
    counts = [(lesson, len(filed[lesson.id])) for lesson in lessons]
    claims = iter(read_claims([each for lesson in lessons for each in filed[lesson.id].values()], context.embedder))
    groups = [Group(lesson, claims=list(islice(claims, count)), filed=count) for lesson, count in counts]
    worded = [(group, lesson) for group, lesson in zip(groups, lessons, strict=True) if _says_more(lesson, group)]
    statements = [_bare(Sighting("", "", "", "", "person", lesson.statement)) for _, lesson in worded]
    for (group, _), anchor in zip(worded, read_claims(statements, context.embedder), strict=True):
        group.anchor = anchor
    for group, lesson in zip(groups, lessons, strict=True):
        # A note in a topic's words stays that topic's, though a later classifier reads its quotes otherwise.
        group.topic = topic_worded(lesson.statement) or leading_topic(group.claims or group.members)
    return groups, unfiled


def _says_more(lesson: Lesson, group: Group) -> bool:
    """Our own wording mustn't draw quotes, or a second sync would find what the first didn't."""
    if not group.claims:
        return True
    if topic_worded(lesson.statement):
        return False
    return bool(content_words(lesson.statement).difference(["ask"], *(claim.stems for claim in group.claims)))


def _takes_quotes(lesson: Lesson) -> bool:
    """An open preference is worded and counted by its own miner."""
    is_counted = TASTE in lesson.properties and lesson.status in (*OPEN_STATUSES, "dormant")
    return lesson.kind in SAID_KINDS and lesson.status != "merged" and not is_counted


def _bare(sighting: Sighting) -> Remark:
    quote = sighting.quote
    return Remark(sighting, foreign=is_foreign(quote), instrument=instrument_of(quote), length=len(quote))
