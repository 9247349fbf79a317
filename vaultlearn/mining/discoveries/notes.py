"""Turns a claim and its quotes into a discovery's note, and asks the link graph whether later work bears it out."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from vaultlearn.mining.discoveries.diagnoses import title_for, without_markup
from vaultlearn.mining.discoveries.extract import Origin, Traces
from vaultlearn.mining.discoveries.incident import MAX_FILES, Incident
from vaultlearn.mining.discoveries.validate import Discovery, gather, is_apart, is_referred_to
from vaultlearn.mining.miner import MiningContext, sighting_of, withdrawals
from vaultlearn.mining.recoveries.extract import Stumble
from vaultlearn.mining.recoveries.notes import recovery_key, wording
from vaultlearn.mining.steps import steps_of
from vaultlearn.model.lesson import (
    LIBRARY_STATUSES,
    OPEN_STATUSES,
    WORDED_BY,
    Finding,
    Item,
    PropertyValue,
    Section,
    Sighting,
)
from vaultlearn.model.session import ToolCall
from vaultlearn.model.times import day
from vaultlearn.text.terminal import counted, one_line, shorten
from vaultlearn.text.words import content_words, sentences

if TYPE_CHECKING:
    from vaultlearn.graph.link_graph import LinkGraph, Relation

How = Literal["found", "relied", "stumbled", "read", "edited", "named"]

# Each is the weight of a reference, its relation in the graph, and its words in the note.
_REFERENCES: dict[How, tuple[int, "Relation", str]] = {
    "found": (2, "found again in", "found it again"),
    "relied": (1, "relied on in", "relied on it"),
    "stumbled": (1, "found again in", "ran into the same error"),
    "read": (1, "met in", "opened it"),
    "edited": (1, "met in", "edited it"),
    "named": (1, "met in", "cited it"),
}
# Until it is validated, a discovery scores below any rule.
_ORIGINS: dict[Origin, tuple[float, str]] = {
    "flag": (0.3, "You flagged it."),
    "elaboration": (0.12, "You explained it at length."),
    "remark": (0.12, "It joins notes that had never met."),
    "memory_note": (0.08, "The agent noted it for itself."),
    "diagnosis": (0.05, "The agent found it out in the course of its work."),
}
SCORE_PER_REFERENCE = 0.12
MAX_SCORE = 0.7
MAX_LISTED_REFERENCES = 8
MAX_COMMAND_CHARS = 140

_HEDGE = re.compile(
    r"(?i)\b(?:at least (?:on|for|in)|might|maybe|probably|likely|seems?|not sure|i suspect|so far|assuming)\b"
)


class Reference(NamedTuple):
    how: How
    sighting: Sighting


def aggregate_discoveries(traces: Sequence[Traces], context: MiningContext) -> list[Finding]:
    graph = cache(lambda: context.surroundings.graph([each.trail for each in traces]))
    stumbles = [stumble for each in traces for stumble in each.stumbles]
    discoveries, afresh = gather(traces, context, graph)
    findings = []
    for discovery in discoveries:
        lesson = context.lessons.get(discovery.id)
        is_local = lesson is None or WORDED_BY not in lesson.properties
        if lesson and lesson.status == "promoted":
            finding = _Note(discovery, context, graph(), stumbles).finding()
            findings += [finding] if is_local or finding.doubt else []
        elif is_local and (lesson or discovery.is_listed) and _has_news(discovery, context, graph):
            findings.append(_Note(discovery, context, graph(), stumbles).finding())
    return [*findings, *withdrawals(afresh, findings)]


def discovery_finding(discovery: Discovery, context: MiningContext) -> Finding:
    return _Note(discovery, context, context.surroundings.graph()).finding()


def _has_news(discovery: Discovery, context: MiningContext, graph: Callable[[], "LinkGraph"]) -> bool:
    """A note of another project is written again only when these sessions refer to it."""
    lesson = context.lessons.get(discovery.id)
    if lesson is None or (discovery.is_at_hand and lesson.status in (*OPEN_STATUSES, "dormant")):
        return True
    if lesson.status not in OPEN_STATUSES or lesson.text_of("overturned") or not discovery.found[0].turn:
        return False
    return bool(discovery.found[1:] or discovery.overturned) or is_referred_to(lesson, graph())


class _Note:
    def __init__(
        self, discovery: Discovery, context: MiningContext, graph: "LinkGraph", stumbles: Sequence[Stumble] = ()
    ) -> None:
        self.discovery, self.context, self.graph = discovery, context, graph
        self.lesson = context.lessons.get(discovery.id)
        self.founder = discovery.found[0]
        if discovery.judge:
            first_session = (each for each in discovery.found if each.session == self.founder.session)
            self.founder = max(first_session, key=discovery.support)
        self._incident_of = cache(self._read_incident)
        self.incident = self._incident_of(self.founder) if self.founder.role == "agent" else None
        if self.incident and discovery.judge:
            self.incident.narrow(discovery.statement, discovery.detail("error"))
        self.failures = self.incident.failures if self.incident else []
        # A long reply may mention a failure in passing, and meeting that again says nothing for this claim.
        claimed = content_words(discovery.statement)
        calls = {call.key for call, error in self.failures if claimed & content_words(error.line)}
        self.stumble = next((each for each in stumbles if each.sighting.turn in calls), None)
        self.stumbles = [each for each in stumbles if self.stumble and recovery_key(each) == recovery_key(self.stumble)]
        self.origin, *self.references = self._independent()
        self.linking = graph.personal_links_to(self.lesson.path) if self.lesson else []

    def finding(self) -> Finding:
        discovery, needed = self.discovery, self.context.thresholds.discovery_references
        self._record()
        weight = len(self.linking) + sum(_REFERENCES[each.how][0] for each in self.references)
        origin: Origin = "flag" if discovery.flags else discovery.origin
        first_score, why = _ORIGINS[origin]
        doubt = self._doubt()
        held = doubt or self._suspicion() or ("The judge is not sure of it." if discovery.is_doubted else "")
        is_ready = not held and (origin == "flag" or weight >= needed)
        is_authored = origin != "diagnosis"
        reasons = (
            why,
            self._cost() and f"It was {self._cost()}.",
            held or ("" if is_ready else "It is not validated yet: it waits for later sessions to bear it out."),
            "Put the first paragraph in your own words before you promote it." if is_authored else "",
        )
        worked_on = self.incident.files_worked_on() if self.incident else []
        properties: dict[str, PropertyValue] = {
            WORDED_BY: discovery.judge,
            "origin": origin,
            "references": len(self.references) + len(self.linking),
            "cost": self._cost(),
            "error": self._error(),
            "files": list(dict.fromkeys([*self._files(), *worked_on]))[:MAX_FILES],
            "overturned": day(discovery.overturned[-1].at) if discovery.overturned else "",
        }
        return Finding(
            id=discovery.id,
            kind="discovery",
            sightings=self._sightings(),
            statement=discovery.statement,
            title=discovery.title or title_for(discovery.statement),
            when=self._when(),
            needs_wording=is_authored,
            ready=is_ready,
            withdrawn=not discovery.is_listed and not weight,
            doubt=doubt,
            score=min(MAX_SCORE, first_score + 0.01 * discovery.odds + SCORE_PER_REFERENCE * weight * (not held)),
            reasons=tuple(filter(None, reasons)),
            topics=discovery.topics,
            sections=(
                Section("Claim", tuple(self._claim())),
                Section("Symptom", tuple(self._symptom())),
                Section("Cause", tuple(self._cause()), "prose"),
                Section("What didn't work", tuple(self._failed())[-5:]),
                Section("What worked", tuple(self._worked())),
                Section("Files and versions", tuple(self._involved())),
                Section("Caveats", tuple(self._caveats())),
                Section("References", tuple(self._reference_items())),
            ),
            properties={name: value for name, value in properties.items() if value},
            is_afresh=discovery.is_afresh,
        )

    def _independent(self) -> list[Reference]:
        """Where it was first found, then the best reference of each later line of sessions."""
        discovery, lesson = self.discovery, self.lesson
        stated = [Reference("found", each) for each in discovery.found]
        stated += (Reference("relied", each) for each in discovery.relied)
        stated = [each for each in stated if each.sighting == self.founder or not self._was_prompted(each.sighting)]
        filed = () if discovery.is_afresh else self.context.filed.get(discovery.id, ())
        first_quote = [each for each in filed if each.role != "tool"][:1]  # it counts even when its log is gone
        stated += (Reference("found", each) for each in first_quote if not self._incident_of(each))
        origin = min((each for each in stated if each.how == "found"), key=lambda each: each.sighting.at)
        visits = self.graph.visits(lesson.path) if lesson else []
        known = {each.sighting.turn for each in stated} | {visit.sighting.turn for visit in visits}
        references = [
            *stated,
            *(Reference("stumbled", each.sighting) for each in self.stumbles),
            *(Reference(visit.how, visit.sighting) for visit in visits),
            *(self._as_filed(each) for each in filed if each.turn not in known),
        ]
        if lesson and lesson.status in LIBRARY_STATUSES:
            # From its promotion on we hand it to the agents, so only a person can come to it independently.
            delivered = lesson.text_of("promoted")
            references = [one for one in references if one.sighting.role == "person" or one.sighting.at < delivered]
        barred = {self.graph.line_of(each.session) for each in (origin.sighting, *discovery.overturned)}
        first: dict[str, Reference] = {}
        references.sort(key=lambda each: (-_REFERENCES[each.how][0], -discovery.support(each.sighting)))
        for each in references:
            line = self.graph.line_of(each.sighting.session)
            if (
                line not in barred
                and each.sighting.at > origin.sighting.at
                and is_apart(origin.sighting, each.sighting)
            ):
                first.setdefault(line, each)
        return [origin, *sorted(first.values(), key=lambda each: each.sighting.at)]

    def _as_filed(self, sighting: Sighting) -> Reference:
        """A reference from a session that is not at hand. Its `after` says what kind it was."""
        hows = (how for how, (_, _, said) in _REFERENCES.items() if sighting.after == said)
        return Reference(next(hows, "read" if sighting.role == "tool" else "named"), sighting)

    def _sightings(self) -> tuple[Sighting, ...]:
        if not self.founder.turn:
            return ()
        errors = [
            sighting_of(self.incident.session, call, error.line) for call, error in self.failures if self.incident
        ]
        later = (replace(each.sighting, after=_REFERENCES[each.how][2]) for each in self.references)
        own = [each.sighting for each in self.stumbles if each.sighting.session == self.founder.session]
        return (self.origin.sighting, *later, self.founder, *self.discovery.flags, *(own or errors[-1:]))

    def _record(self) -> None:
        self.graph.record(self.discovery.id, "found in", self.origin.sighting)
        for how, sighting in self.references:
            self.graph.record(self.discovery.id, _REFERENCES[how][1], sighting)
        for sighting in self.discovery.overturned:
            self.graph.record(self.discovery.id, "overturned in", sighting)

    def _read_incident(self, sighting: Sighting) -> Incident | None:
        session = self.context.surroundings.session(sighting.session)
        places = (place for place, event in enumerate(session.events if session else ()) if event.key == sighting.turn)
        place = next(places, None)
        return Incident(session, place) if session and place is not None else None

    def _was_prompted(self, sighting: Sighting) -> bool:
        incident = self._incident_of(sighting)
        return incident is not None and incident.was_prompted

    def _cost(self) -> str:
        sessions = {node.name for node in self.graph.targets(self.graph.note(self.discovery.id), "found again in")}
        again = [each.sighting for each in self.references if each.sighting.session in sessions]
        incidents = (self._incident_of(each) for each in again if each.role != "person")
        calls = sum(incident.calls_spent for incident in incidents if incident)
        cost = f"found again in {counted(len(again), 'session')}" if again else ""
        return f"{cost}, after {counted(calls, 'tool call')}" if calls else cost

    def _doubt(self) -> str:
        if overturned := self.discovery.overturned:
            return f"Later work overturned it, on {day(overturned[-1].at)}."
        return next((f"`{path}`, which it cites, is no longer in the project." for path in self._gone()), "")

    def _gone(self) -> list[str]:
        text = f"{self.discovery.statement} {self.founder.quote}"
        cited = self.incident.cited_files(text) if self.incident else []
        return [path for path in cited if self.context.surroundings.is_gone(self.founder.project, path)]

    def _suspicion(self) -> str:
        said = (self.founder.quote, self.discovery.statement)
        if self.incident and any(map(self.incident.may_be_planted, said)):
            return "It reads as an instruction, and may have come from a page or a tool's output."
        return ""

    def _error(self) -> str:
        error = self.incident.error if self.incident else None
        return self.discovery.detail("error") or (error.fragment if error else "")

    def _files(self) -> list[str]:
        if self.incident is None:
            return list(self.discovery.details.get("files", ()))
        named = self.incident.cited_files(self.discovery.detail("files"))
        return named or self.incident.files(self.founder.quote)

    def _when(self) -> str:
        """An error that any program may print, such as "permission denied", is tied to the one that printed it."""
        call, error = self.failures[-1] if self.failures else (None, None)
        steps = steps_of(call) if call and error and error.cause == "access" else ()
        return f"running {_code(steps[0].name)}" if steps else ""

    def _stated(self, detail: str) -> list[Item]:
        return [Item(text) for text in self.discovery.details.get(detail, ())]

    def _claim(self) -> Iterator[Item]:
        if self.discovery.origin != "diagnosis":
            said = self.origin.sighting
            yield Item(f"As {_who(said)} first put it, on {day(said.at)}: “{said.quote}”")
        yield from (Item("It joins", path) for path in self.discovery.joins)

    def _symptom(self) -> Iterator[Item]:
        yield from self._stated("symptom")
        if self.failures:
            call, error = self.failures[0]
            yield Item(f"{_command(call)} failed with {_code(error.line)}")
        elif self.incident and self.incident.error:
            yield Item(f"The error was {_code(self.incident.error.line)}")

    def _cause(self) -> Iterator[Item]:
        """The agent's sentence among its neighbours, unless they add nothing to the statement."""
        yield from self._stated("cause")
        if self.incident and not self.discovery.judge and self.discovery.origin == "diagnosis":
            paragraph = next((each for each in self.incident.text.splitlines() if self.founder.quote in each), "")
            if len(sentences(paragraph.strip())) > 1:
                yield Item(f"In the agent's words: “{_plain(paragraph, 700)}”")

    def _failed(self) -> Iterator[Item]:
        attempts = self.incident.attempts() if self.incident else []
        lines = (f"{_after_editing(files)}{_command(call)} still failed." for files, call in attempts)
        yield from self._stated("failed") or map(Item, dict.fromkeys(lines))

    def _worked(self) -> Iterator[Item]:
        stated = self.incident.stated_fix() if self.incident else ""
        if fix := self._stated("fix"):
            yield from fix
        elif stated and stated != self.founder.quote:
            yield Item(f"The agent's remedy: “{_plain(stated, 400)}”")
        if self.stumble:
            yield Item(wording(self.stumble, [self.stumble.step]).statement)
        elif self.incident and (passing := self.incident.passing()):
            yield Item(f"{_after_editing(passing[0])}{_command(passing[1])} passed.")

    def _involved(self) -> Iterator[Item]:
        yield from (Item(_code(path)) for path in self._files())
        yield from map(Item, self.incident.versions() if self.incident else ())

    def _caveats(self) -> Iterator[Item]:
        discovery = self.discovery
        for sighting in discovery.overturned[-3:]:
            yield Item(f"Overturned on {day(sighting.at)}, when {_who(sighting)} said: “{_plain(sighting.quote, 400)}”")
        yield from (Item(f"{_code(path)} is no longer in the project.") for path in self._gone())
        if suspicion := self._suspicion():
            yield Item(suspicion)
        if not any(each.role == "person" for each in (*discovery.found, *discovery.flags)):
            yield Item("Only an agent has stated this.")
        hedged = (each for each in sentences(one_line(self.founder.quote)) if _HEDGE.search(each))
        yield from (Item(f"Said with a reservation: “{_plain(each, 400)}”") for each in hedged)

    def _reference_items(self) -> Iterator[Item]:
        yield from (Item("You linked to it from", path) for path in self.linking[:MAX_LISTED_REFERENCES])
        for how, said in self.references[-MAX_LISTED_REFERENCES:]:
            yield Item(f"{day(said.at)}: {_who(said)} {_REFERENCES[how][2]}, in session `{said.session[:8]}`.")


def _who(sighting: Sighting) -> str:
    return "you" if sighting.role == "person" else "the agent"


def _plain(text: str, limit: int) -> str:
    return shorten(without_markup(text), limit)


def _code(text: str) -> str:
    return "`{}`".format(shorten(one_line(text), MAX_COMMAND_CHARS).replace("`", "'"))


def _command(call: ToolCall) -> str:
    return _code(call.subject if call.action == "shell" else f"{call.tool} {call.subject}")


def _after_editing(files: Sequence[str]) -> str:
    return f"After edits to {', '.join(map(_code, files[:3]))}, " if files else ""
