"""Puts claims into lessons: filed ones stay put, common lessons go by topic, and the rest by likeness."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from vaultlearn.mining.grouping import group_rows
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.said.claims import Claim, read_claims, worth_reading
from vaultlearn.mining.said.classifier import is_common_word
from vaultlearn.mining.said.instruments import instrument_of
from vaultlearn.mining.said.remarks import Remark, is_foreign
from vaultlearn.mining.said.topics import topics
from vaultlearn.mining.taken import taken_by
from vaultlearn.mining.tastes.aspects import TASTE
from vaultlearn.model.lesson import OPEN_STATUSES, SAID_KINDS, Lesson, Sighting
from vaultlearn.text.words import content_words, overlap

GROUPED_FROM = 0.2  # the strength below which a claim joins nothing
ALIKE_FROM = 0.6
TOPIC_MARGIN = 0.08  # how much more alike a claim must be to join a topic that the classifier didn't give it
WORD_SHARE = 0.3  # of likeness; the rest is the vectors' cosine
SAME_STOP = 0.3  # added to likeness, as is the next
RARE_WORD = 0.15
RARE_WORD_FROM = 0.6  # the strength that both claims need for it
TWINS_FROM = 0.7
MOST_PASSES = 3
COMPARED = 6  # members of a group that a newcomer is checked against


@dataclass(eq=False)
class Group:
    lesson: Lesson | None = None
    topic: str = ""
    claims: list[Claim] = field(default_factory=list)
    anchor: Claim | None = None  # a statement that someone wrote, which draws quotes and is no evidence
    filed: int = 0  # how many of the claims, from the first, were the lesson's already
    grew: bool = False

    @property
    def members(self) -> list[Claim]:
        return [*self.claims, self.anchor] if self.anchor else self.claims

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


def gather(remarks: Sequence[Remark], context: MiningContext) -> list[Group]:
    groups, unfiled = _existing_groups(remarks, context)
    claims = _without_steps(read_claims(worth_reading(unfiled), context.embedder), groups)
    by_topic = _topic_owners(groups)
    for claim in claims:
        if claim.topic:
            if claim.topic not in by_topic:
                groups.append(by_topic.setdefault(claim.topic, Group(topic=claim.topic)))
            by_topic[claim.topic].claims.append(claim)
    loose = [claim for claim in claims if not claim.topic and claim.strength >= GROUPED_FROM]
    groups += _group_until_still(loose, groups, context)
    groups = _group_by_instrument(claims, _without_twins(groups, context))
    for group in groups:
        group.settle()
    return groups


def likeness(cosine: float, shared_words: float) -> float:
    return (1 - WORD_SHARE) * cosine + WORD_SHARE * shared_words


def _existing_groups(remarks: Sequence[Remark], context: MiningContext) -> tuple[list[Group], list[Remark]]:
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
    return groups, unfiled


def _says_more(lesson: Lesson, group: Group) -> bool:
    """Our own wording mustn't draw quotes, or a second sync would find what the first didn't."""
    if not group.claims:
        return True
    if any(claim.topic and lesson.statement.startswith(topics()[claim.topic].statement) for claim in group.claims):
        return False
    return bool(content_words(lesson.statement).difference(["ask"], *(claim.stems for claim in group.claims)))


def _takes_quotes(lesson: Lesson) -> bool:
    """An open preference is worded and counted by its own miner."""
    is_counted = TASTE in lesson.properties and lesson.status in (*OPEN_STATUSES, "dormant")
    return lesson.kind in SAID_KINDS and lesson.status != "merged" and not is_counted


def _bare(sighting: Sighting) -> Remark:
    return Remark(sighting, foreign=is_foreign(sighting.quote), instrument=instrument_of(sighting.quote))


def _topic_owners(groups: Sequence[Group]) -> dict[str, Group]:
    """Each topic's lesson: the one with most quotes on it, else one whose statement says it."""
    bids = []
    for group in groups:
        counts = Counter(claim.topic for claim in group.claims or group.members if claim.topic)
        group.topic = max(counts, key=counts.__getitem__, default="")
        bids += [(count * bool(group.claims), topic, group) for topic, count in counts.items()]
    return {topic: group for _, topic, group in sorted(bids, key=lambda bid: bid[0])}


def _without_steps(claims: Sequence[Claim], groups: Sequence[Group]) -> list[Claim]:
    """In "commit it, then push", the commit is a step of the push and no request of its own."""
    everything = chain(claims, *(group.claims for group in groups))
    pushing = {claim.sighting.turn for claim in everything if claim.topic == "commit-and-push"}
    return [claim for claim in claims if claim.topic != "commit" or claim.sighting.turn not in pushing]


def _kinship(first: Claim, second: Claim) -> float:
    """What else ties two claims that share a word: the word is rare, or both stopped the same command."""
    shared = first.stems & second.stems
    stopped = [claim.sighting.after.split()[:3] for claim in (first, second) if "stopped" in claim.remark.cues]
    if shared and len(stopped) == 2 and stopped[0] == stopped[1] != []:
        return SAME_STOP
    return RARE_WORD * (min(first.strength, second.strength) >= RARE_WORD_FROM and not all(map(is_common_word, shared)))


def _group_until_still(loose: Sequence[Claim], groups: Sequence[Group], context: MiningContext) -> list[Group]:
    """A group that grew may now be like a claim that it passed over, and the next sync mustn't be the one to see it."""
    for _ in range(MOST_PASSES):
        new = _group_by_likeness(loose, groups, context)
        left = {claim for group in new for claim in group.claims}
        if len(left) == len(loose):
            break
        loose = [claim for claim in loose if claim in left]
    return new


def _group_by_likeness(loose: Sequence[Claim], groups: Sequence[Group], context: MiningContext) -> list[Group]:
    """Adds claims to the groups that they are like, and returns the new groups that the others form."""
    rows: list[Claim] = []
    seeds = []
    for group in groups:
        seeds.append(range(len(rows), len(rows) + len(group.members)))
        rows += group.members
    rows += loose

    def affinity(row: int, members: Sequence[int], cosine: float) -> float:
        if likeness(cosine, 1) + SAME_STOP < ALIKE_FROM:
            return 0
        claim, others = rows[row], [rows[member] for member in (members[0], *members[1:][-COMPARED:])]
        fit = likeness(cosine, max(overlap(claim.stems, other.stems) for other in others))
        if fit + SAME_STOP < ALIKE_FROM:
            return 0
        fit += max(_kinship(claim, other) for other in others)
        fit -= TOPIC_MARGIN * bool(others[0].topic)
        return 0 if fit < ALIKE_FROM or any(claim.contradicts(other) for other in others) else fit

    grouped = group_rows(context.embedder.embed([claim.essence for claim in rows]), ALIKE_FROM, seeds, affinity)
    for group, seed, members in zip(groups, seeds, grouped, strict=False):
        for row in members[len(seed) :]:
            group.claims.append(rows[row])
    return [Group(claims=[rows[row] for row in members]) for members in grouped[len(groups) :]]


def _without_twins(groups: Sequence[Group], context: MiningContext) -> list[Group]:
    """The classifier can miss one wording of a common rule, so its new group joins a topicless one that is like it."""
    hosts = [group for group in groups if group.claims and not group.topic]
    founded = [group for group in groups if not group.lesson and group.topic and topics()[group.topic].label == "rule"]
    if not hosts or not founded:
        return list(groups)
    vectors = context.embedder.embed([host.claims[0].essence for host in hosts])
    for group in founded:
        cosines = context.embedder.embed([claim.essence for claim in group.claims]) @ vectors.T
        row, column = divmod(int(cosines.argmax()), len(hosts))
        claim, host = group.claims[row], hosts[column]
        fit = likeness(float(cosines[row, column]), max(overlap(claim.stems, other.stems) for other in host.claims))
        if fit >= TWINS_FROM and not host.topic and not any(map(claim.contradicts, host.claims)):
            host.claims += group.claims
            host.topic, group.claims = group.topic, []
    return [group for group in groups if group.lesson or group.claims]


def _group_by_instrument(claims: Sequence[Claim], groups: Sequence[Group]) -> list[Group]:
    """Gathers the claims that nothing was like, where they name the same instrument."""
    settled = [group for group in groups if group.lesson or group.topic or len(group.claims) > 1]
    placed = {claim for group in settled for claim in group.claims}
    hosts = {group.instrument: group for group in settled if not group.topic}
    for claim in claims:
        if (name := claim.remark.instrument) and claim not in placed:
            if name not in hosts:
                settled.append(hosts.setdefault(name, Group()))
            hosts[name].claims.append(claim)
            placed.add(claim)
    return settled + [group for group in groups if placed.isdisjoint(group.claims) and group.claims]
