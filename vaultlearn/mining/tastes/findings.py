"""Weighs the choices of each aspect. Work that merely stood is the agent's habit, so it takes objections to start."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.recurrence import recurrence
from vaultlearn.mining.said.phrasing import title_of
from vaultlearn.mining.tastes.aspects import ASPECTS, TASTE
from vaultlearn.mining.tastes.choices import Choice
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.lesson import SAID_KINDS, Sighting, mint_id
from vaultlearn.model.moments import day
from vaultlearn.text.terminal import counted

OBJECTING_SESSIONS = 2
EXCEPTIONS_SHOWN = 5


class Taste(NamedTuple):
    aspect: str
    option: str
    objections: list[Choice]  # to other options
    kept: list[Choice]
    exceptions: list[Choice]

    @property
    def name(self) -> str:
        return f"{self.aspect}/{self.option}"

    @property
    def support(self) -> list[Sighting]:
        return sorted((choice.sighting for choice in (*self.objections, *self.kept)), key=lambda each: each.at)

    @property
    def consistency(self) -> float:
        return len(self.support) / (len(self.support) + len(self.exceptions))


def conclude(choices: Sequence[Choice], context: MiningContext) -> list[Finding]:
    findings = []
    own_ids = {lesson.text_of(TASTE): lesson.id for lesson in context.lessons.values() if TASTE in lesson.properties}
    for taste in _tastes(choices):
        if taste.name in own_ids:
            findings.append(_finding(taste, own_ids[taste.name], context))
        elif stated := _stated(taste, context):
            # The person has said it too, so the counts go on that lesson.
            findings.append(
                Finding(stated.id, stated.kind, (), stated.statement, stated.title, sections=_sections(taste))
            )
        elif not any(context.filed_under(choice.sighting, SAID_KINDS) for choice in taste.objections):
            findings.append(_finding(taste, mint_id(taste.objections[0].sighting, taste.name), context))
    return findings


def _tastes(choices: Sequence[Choice]) -> Iterator[Taste]:
    by_aspect = defaultdict(list)
    for choice in choices:
        by_aspect[choice.aspect].append(choice)
    for aspect, made in by_aspect.items():
        for option in ASPECTS[aspect].statements:
            objections = [choice for choice in made if choice.instead_of and choice.option == option]
            if len({choice.sighting.session for choice in objections}) < OBJECTING_SESSIONS:
                continue
            # Another project may rightly differ, and what stood before the first objection wasn't yet weighed.
            projects, since = {choice.sighting.project for choice in objections}, objections[0].sighting.at
            weighed = [each for each in made if each.sighting.project in projects and each.sighting.at >= since]
            kept = [choice for choice in weighed if choice.option == option and not choice.instead_of]
            yield Taste(aspect, option, objections, kept, [choice for choice in weighed if choice.option != option])


def _stated(taste: Taste, context: MiningContext) -> Finding | None:
    turns = {choice.sighting.turn for choice in taste.objections}
    said = (finding for finding in context.earlier if finding.kind in SAID_KINDS)
    return next((finding for finding in said if any(each.turn in turns for each in finding.sightings)), None)


def _finding(taste: Taste, lesson_id: str, context: MiningContext) -> Finding:
    aspect, limits, seen = ASPECTS[taste.aspect], context.thresholds, recurrence(taste.support)
    statement = aspect.statements[taste.option]
    is_consistent = taste.consistency >= limits.preference_consistency
    return Finding(
        id=lesson_id,
        kind="preference",
        sightings=tuple(taste.support),
        statement=statement,
        title=title_of(statement),
        when=aspect.when,
        ready=is_consistent
        and seen.times >= limits.preference_instances
        and seen.reaches(limits.preference, limits.days),
        score=round(taste.consistency * min(0.7, 0.25 + 0.08 * len(taste.objections)), 2),
        reasons=(
            f"You turned down another way {counted(len(taste.objections), 'time')}.",
            f"It held {seen.in_words()}, which is {taste.consistency:.0%} of the cases since.",
        ),
        sections=_sections(taste),
        properties={
            TASTE: taste.name,
            "domain": aspect.domain,
            "for": len(taste.support),
            "against": len(taste.exceptions),
        },
    )


def _sections(taste: Taste) -> tuple[Section, ...]:
    refused = Counter(choice.instead_of for choice in taste.objections)
    statements = ASPECTS[taste.aspect].statements
    counts = (
        *(
            Item(f"For: you turned down “{title_of(statements[other])}” {counted(n, 'time')}.")
            for other, n in refused.items()
        ),
        Item(f"For: done this way, with no objection, in {counted(len(taste.kept), 'session')}."),
        Item(f"Against: done another way {counted(len(taste.exceptions), 'time')}."),
    )
    exceptions = (
        Item(f"{day(each.sighting.at)}: {each.sighting.quote}") for each in taste.exceptions[-EXCEPTIONS_SHOWN:]
    )
    return Section("For and against", counts), Section("Exceptions", tuple(exceptions))
