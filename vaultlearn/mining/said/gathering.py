"""Puts claims into lessons: filed ones stay put, common lessons go by topic, and the rest by likeness."""

from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from vaultlearn.mining.grouping import group_rows
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.said.claims import Claim, read_claims, worth_reading
from vaultlearn.mining.said.groups import Group, existing_groups, leading_topic, plain_topics
from vaultlearn.mining.said.likeness import same_lesson_odds
from vaultlearn.mining.said.remarks import Remark
from vaultlearn.mining.said.strength import probability
from vaultlearn.mining.said.topics import topics

GROUPED_FROM = 0.15  # the strength below which a claim joins nothing
TOPIC_JOINED_FROM = 0.3  # and below which it joins no topic
SAME_FROM = 0.15  # the probability of being one lesson at which a claim joins a group
TWINS_FROM = 0.2  # and at which a topic's new group does
TOPIC_MARGIN = 2.0  # the log-odds more that it takes to join a recurring topic that the classifier didn't give it
NEAR_FROM = 0.2  # the cosine below which a group isn't worth comparing
DOUBTED_UP_TO = 8  # a larger group recurs whichever of its claims are strays
MOST_PASSES = 3
COMPARED = 3  # the latest members of a group that a newcomer is checked against, besides the first

Fits = dict[tuple[Claim, ...], float]  # the log-odds that the first claim belongs with the others


def gather(remarks: Sequence[Remark], context: MiningContext) -> list[Group]:
    groups, unfiled = existing_groups(remarks, context)
    claims = _without_steps(read_claims(worth_reading(unfiled), context.embedder), groups)
    by_topic = _topic_owners(groups)
    on_topic = [claim for claim in claims if claim.topic and claim.strength >= TOPIC_JOINED_FROM]
    # It takes a plain wording to found a topic's lesson, and a vague one can then join it.
    founded = {each.topic: Group(topic=each.topic) for each in on_topic if each.is_plain and each.topic not in by_topic}
    groups += founded.values()
    by_topic |= founded
    for claim in on_topic:
        if claim.topic in by_topic:
            by_topic[claim.topic].claims.append(claim)
    loose = [claim for claim in claims if claim.topic not in by_topic and claim.strength >= GROUPED_FROM]
    groups += _group_until_still(loose, groups, context)
    groups = _group_by_instrument(claims, _without_twins(groups, context))
    for group in groups:
        group.settle()
        group.ties = _ties(group, context)
    return groups


def _ties(group: Group, context: MiningContext) -> dict[Claim, float]:
    """Grouping is generous, so a small group's recurrence is only as sure as its members are alike."""
    claims = group.claims
    if not group.recurs or len(claims) > DOUBTED_UP_TO or group.instrument:
        return {}
    vectors = context.embedder.embed([claim.essence for claim in claims])
    ties = {}
    for claim, cosines in zip(claims, (vectors @ vectors.T).tolist(), strict=True):
        pairs = zip(claims, cosines, strict=True)
        odds = (same_lesson_odds(claim, *pair) for pair in pairs if pair[0].sighting.session != claim.sighting.session)
        ties[claim] = probability(max(odds))
    return ties


def _topic_owners(groups: Sequence[Group]) -> dict[str, Group]:
    """Each topic's lesson: the one whose quotes say it most, else one whose statement says it."""
    bids = [
        (fit, name, group)
        for group in groups
        for name, fit in ({group.topic: 0.0} | plain_topics(group.claims)).items()
        if name
    ]
    return {name: group for _, name, group in sorted(bids, key=lambda bid: bid[0])}


def _without_steps(claims: Sequence[Claim], groups: Sequence[Group]) -> list[Claim]:
    """In "commit it, then push", the commit is a step of the push and no request of its own."""
    everything = chain(claims, *(group.claims for group in groups))
    pushing = {claim.sighting.turn for claim in everything if claim.topic == "commit-and-push"}
    return [claim for claim in claims if claim.topic != "commit" or claim.sighting.turn not in pushing]


def _group_until_still(loose: Sequence[Claim], groups: Sequence[Group], context: MiningContext) -> list[Group]:
    """A group that grew may now be like a claim that it passed over, and the next sync mustn't be the one to see it."""
    known: Fits = {}
    for _ in range(MOST_PASSES):
        new = _group_by_likeness(loose, groups, context, known)
        left = {claim for group in new for claim in group.claims}
        if len(left) == len(loose):
            break
        loose = [claim for claim in loose if claim in left]
    return new


def _group_by_likeness(
    loose: Sequence[Claim], groups: Sequence[Group], context: MiningContext, known: Fits
) -> list[Group]:
    """Adds claims to the groups that they are like, and returns the new groups that the others form."""
    rows: list[Claim] = []
    seeds = []
    margins = {}  # by a group's first row
    for group in groups:
        margins[len(rows)] = TOPIC_MARGIN * bool(group.topic and group.recurs)
        seeds.append(range(len(rows), len(rows) + len(group.members)))
        rows += group.members
    rows += loose
    vectors = context.embedder.embed([claim.essence for claim in rows])

    def affinity(row: int, members: Sequence[int], cosine: float) -> float:
        if cosine < NEAR_FROM:
            return 0
        compared = [members[0], *members[1:][-COMPARED:]]
        claim, others = rows[row], [rows[member] for member in compared]
        if (key := (claim, *others)) not in known:
            cosines = (vectors[compared] @ vectors[row]).tolist()
            odds = [same_lesson_odds(claim, *pair) for pair in zip(others, cosines, strict=True)]
            known[key] = (max(odds) + fmean(odds)) / 2
        fit = probability(known[key] - margins.get(members[0], 0))
        return 0 if fit < SAME_FROM or any(map(claim.contradicts, others)) else fit

    grouped = group_rows(vectors, SAME_FROM, seeds, affinity)
    for group, seed, members in zip(groups, seeds, grouped, strict=False):
        for row in members[len(seed) :]:
            group.claims.append(rows[row])
    return [Group(claims=[rows[row] for row in members]) for members in grouped[len(groups) :]]


def _without_twins(groups: Sequence[Group], context: MiningContext) -> list[Group]:
    """The classifier can miss or mistake a wording's topic, so a topic's new group joins another that is like it."""
    hosts = [group for group in groups if group.claims and not (group.topic and group.recurs)]
    founded = [
        group
        for group in groups
        if group.topic and not group.lesson and (topics()[group.topic].label == "rule" or not group.recurs)
    ]
    if not hosts or not founded:
        return list(groups)
    vectors = context.embedder.embed([host.claims[0].essence for host in hosts])
    for group in reversed(founded):
        compared = group.claims[:COMPARED]
        cosines = context.embedder.embed([claim.essence for claim in compared]) @ vectors.T
        bids = [
            (probability(same_lesson_odds(claim, host.claims[0], float(row[column]))), column)
            for claim, row in zip(compared, cosines, strict=True)
            for column in row.argsort()[-3:].tolist()
            if (host := hosts[column]) is not group and host.claims and not any(map(claim.contradicts, host.claims))
        ]
        fit, column = max(bids, default=(0, 0))
        if fit >= TWINS_FROM:
            host = hosts[column]
            host.claims += group.claims
            host.topic, group.claims = leading_topic(host.claims), []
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
