"""A group of claims as a lesson: its id, its kind, its evidence and its words."""

from dataclasses import dataclass
from functools import cached_property

from vaultlearn.mining.recurrence import Recurrence, recurrence
from vaultlearn.mining.said.groups import Group
from vaultlearn.mining.said.orders import is_told_fact
from vaultlearn.mining.said.strength import log_odds
from vaultlearn.mining.said.topics import topics
from vaultlearn.mining.said.wording import Wording, word
from vaultlearn.model.lesson import GLOBAL_SCOPE, Kind, Sighting, mint_id
from vaultlearn.text.polarity import stance

SUREST = 0.85  # no single clause is stronger evidence than this
BACKGROUND = 0.2  # the strength of a clause that says nothing either way
HABIT_STRENGTH = 0.55  # the least for each order that names the same instrument
TIED_FROM = 0.8  # a claim less likely than this to belong counts for less
OWN_ROUTINE = -1.0  # for one that is no common routine, since tasks are asked for in like words too
ECHO = 0.6  # what the second session counts for; later ones count for less and less


@dataclass(frozen=True, eq=False)
class Candidate:
    group: Group

    @cached_property
    def id(self) -> str:
        return self.group.lesson.id if self.group.lesson else mint_id(self.sightings[0])

    @cached_property
    def kind(self) -> Kind:
        if self.group.lesson:
            return self.group.lesson.kind
        if self.group.topic:
            return "routine" if topics()[self.group.topic].label == "routine" else "correction"
        readings = [claim.reading for claim in self.group.claims]
        shares: dict[Kind, float] = {
            "correction": sum(reading.rule for reading in readings),
            "routine": sum(reading.routine for reading in readings),
            "fact": sum(reading.fact for reading in readings),
        }
        likeliest = max(shares, key=shares.__getitem__)
        if all(is_told_fact(claim.quote) for claim in self.group.claims):
            return "fact"
        # "always run the linter" is a rule the first time that it is said, and so is "don't run it".
        is_refusal = all(stance(claim.quote).unwanted for claim in self.group.claims)
        return "correction" if likeliest == "routine" and (self.is_ordered or is_refusal) else likeliest

    @cached_property
    def sightings(self) -> tuple[Sighting, ...]:
        return tuple(claim.sighting for claim in self.group.claims)

    @cached_property
    def seen(self) -> Recurrence:
        return recurrence(self.sightings)

    @cached_property
    def confidence(self) -> float:
        """The log-odds that it is a lesson: those of its strongest claim, and what each other session adds."""
        least = HABIT_STRENGTH if self.is_habit else 0.0
        best: dict[str, tuple[float, float]] = {}
        for claim in self.group.claims:
            evidence = (
                log_odds(min(max(least, claim.strength), SUREST)),
                min(1.0, self.group.ties.get(claim, 1) / TIED_FROM),
            )
            best[claim.sighting.session] = max(best.get(claim.sighting.session, evidence), evidence)
        (first, _), *others = sorted(best.values(), reverse=True)
        echoes = sorted((tie * (odds - log_odds(BACKGROUND)) for odds, tie in others), reverse=True)
        is_unheard_of = self.kind == "routine" and not (self.group.topic or self.is_habit or self.is_foreign)
        return first + OWN_ROUTINE * is_unheard_of + sum(ECHO * echo / rank**0.5 for rank, echo in enumerate(echoes, 1))

    @cached_property
    def is_habit(self) -> bool:
        return bool(self.group.instrument) and self.seen.sessions > 1

    @cached_property
    def is_foreign(self) -> bool:
        return 2 * sum(claim.remark.foreign for claim in self.group.claims) > len(self.group.claims)

    @cached_property
    def is_ordered(self) -> bool:
        return any(claim.standing for claim in self.group.claims)

    @cached_property
    def wording(self) -> Wording:
        if self.group.lesson and not self.group.claims:
            return Wording(self.group.lesson.statement, self.group.lesson.title)
        return word(self.group, self.kind)

    @cached_property
    def projects(self) -> frozenset[str]:
        scope = self.group.lesson.scope if self.group.lesson else ()
        return frozenset(name.casefold() or GLOBAL_SCOPE for name in (*scope, *(s.project for s in self.sightings)))

    def applies_to(self, project: str) -> bool:
        return project == GLOBAL_SCOPE or not self.projects.isdisjoint((project.casefold(), GLOBAL_SCOPE))
