"""From candidates to findings, set against the notes that exist, verdicts, conflicts and written rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, filterfalse

from msgspec.structs import replace

from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.classifier import log_odds, probability
from vaultlearn.mining.miner import MiningContext, taken_by
from vaultlearn.mining.phrasing import has_stock_wording, own_wording, sentence, title_of, trigger_of
from vaultlearn.mining.rules.candidates import RuleCandidate
from vaultlearn.mining.rules.cluster import affinity
from vaultlearn.mining.rules.extract import Remark, remark_of, shipped_model
from vaultlearn.mining.turns import Cue
from vaultlearn.model.graph import WrittenRule
from vaultlearn.model.lesson import (
    CHORE,
    GLOBAL_SCOPE,
    OPEN_STATUSES,
    SAID_KINDS,
    WORDED_BY,
    Finding,
    Item,
    Lesson,
    PropertyValue,
    Section,
    Status,
    digest,
)
from vaultlearn.model.times import day
from vaultlearn.search.contradictions import contradicts
from vaultlearn.search.similarity import LIKELY, Lookup, WordIndex, share_scope
from vaultlearn.text.negation import stance
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import content_words, overlap
from vaultlearn.vault.note import REASONS_HEADING

MIN_SAME_QUOTE_OVERLAP = 0.8
MIN_RELATED_OVERLAP = 0.25
MAX_RELATED_LESSONS = 3
MAX_DOUBTED_SCORE = 0.1
# These move a score, in log-odds. No history holds verdicts or instruction files to fit them to.
VERDICT_WEIGHTS: dict[Status, float] = {"approved": 1, "promoted": 1, "retired": 1, "rejected": -1}
IGNORED_WEIGHT = 0.3
WRITTEN_WEIGHT = -0.8

CUES_IN_WORDS: dict[Cue, str] = {
    "stopped": "You stopped the agent to say it",
    "owned": "The agent owned a mistake",
    "recorded": "The agent then wrote to its instructions",
}
_KEPT_PROPERTIES = ("deliver-as", "written-in", CHORE)


def aggregate_rules(_remarks: Sequence[Remark], context: MiningContext) -> list[Finding]:
    model = shipped_model()
    is_discovery = taken_by({"discovery"}, context)
    clusters = (
        [remark for remark in cluster if not is_discovery(replace(remark.sighting, quote=remark.clause))]
        for cluster in context.clusters
    )
    candidates = sorted((RuleCandidate(each, model) for each in clusters if each), key=lambda each: -each.score)
    notes = _Notes(context)
    findings: dict[str, Finding] = {}
    for found in candidates:
        host = notes.host_of(found)
        if host and host.is_as_mined and host.id in findings:
            host = None
        candidate = found.with_quotes(context.filed.get(host.id, ())) if host and host.id != found.id else found
        if host or (candidate.is_listed and not notes.has_better(candidate)):
            finding = _finding(candidate, host, notes, context.thresholds)
            earlier = findings.get(finding.id)
            findings[finding.id] = (
                replace(earlier, sightings=earlier.sightings + finding.sightings) if earlier else finding
            )
            notes.add(candidate, finding)
    outdated = [_reworded(lesson) for lesson in notes.said if lesson.id not in findings and _is_outdated(lesson)]
    return [*_with_conflicts(findings, notes), *outdated]


class _Notes:
    """The lessons that a person's words can belong to, as the findings so far leave them."""

    def __init__(self, context: MiningContext) -> None:
        self._context = context
        self._as_remark = cache(remark_of)
        self.said = [each for each in context.lessons.values() if each.kind in SAID_KINDS and each.status != "merged"]
        self.current = {lesson.id: lesson for lesson in self.said}
        self._index = WordIndex((lesson.statement, lesson.id) for lesson in self.said)
        self._claimed: dict[str, list[str]] = defaultdict(list)  # each turn's findings

    def add(self, candidate: RuleCandidate, finding: Finding) -> None:
        known = self.current.get(finding.id)
        scope = {*(known.scope if known else ()), *(each.project or GLOBAL_SCOPE for each in finding.sightings)}
        if known is None or known.is_as_mined:
            known = Lesson(
                finding.id, finding.kind, "seen", finding.title, finding.statement, "",
                score=finding.score, needs_wording=finding.needs_wording, properties=finding.properties,
                digests={"statement": digest(finding.statement)},
            )  # fmt: skip
            self._index.add(finding.statement, finding.id)
        self.current[finding.id] = replace(known, scope=tuple(sorted(scope)), evidence=candidate.sightings)
        for sighting in finding.sightings:
            self._claimed[sighting.turn].append(finding.id)

    def host_of(self, candidate: RuleCandidate) -> Lesson | None:
        """The note that it founded, else one that holds its quotes, else one that says the same."""
        if own := self._context.lessons.get(candidate.id):
            return own
        held = Counter(lesson_id for remark in candidate.remarks for lesson_id in self._holders(remark, candidate))
        for lesson_id, count in held.most_common():
            if 2 * count >= min(len(candidate.remarks), len(self._context.filed.get(lesson_id, ()))):
                return self._context.lessons[lesson_id]
        near = self._theirs.near(candidate.sample[-1].clause, MIN_RELATED_OVERLAP)[:MAX_RELATED_LESSONS]
        theirs = (lesson for _, lesson in near if self._says(lesson, candidate))
        if not candidate.is_listed:
            return next(theirs, None)
        statement = candidate.wording.statement
        same = (each for each in self.said if each.statement == statement)
        # A new note is rare enough to be checked by meaning too, so that a rejected lesson stays rejected.
        return next(chain(same, theirs, self._theirs.alike(statement)), None)

    def has_better(self, candidate: RuleCandidate) -> bool:
        """Whether a likelier note says the same, or was drawn from the same turn, which this clause then explains."""
        if candidate.is_chore:
            return False
        if candidate.is_ordered:
            wanted, unwanted = stance(candidate.wording.statement)
            holders = (stance(each.statement) for each in self._drawn_from(candidate.sightings[0].turn))
            return candidate.seen.times == 1 and any(wanted <= yes and unwanted <= no for yes, no in holders)
        better = [lesson for lesson in self._related(candidate) if lesson.score >= candidate.score]
        if any(self._says(lesson, candidate) for lesson in better if not lesson.is_chore):
            return True
        return (candidate.seen.sessions == 1 or candidate.is_foreign) and all(
            any(each.score >= round(candidate.score, 2) for each in self._drawn_from(sighting.turn))
            for sighting in candidate.sightings
        )

    def leaning(self, candidate: RuleCandidate) -> float:
        """The verdicts on related lessons, each weighted by the words that they share."""
        stems = content_words(statement := candidate.wording.statement)
        related = self._near(statement, candidate.id)[:MAX_RELATED_LESSONS]
        judged = (lesson for lesson in related if lesson.status in VERDICT_WEIGHTS)
        return sum(VERDICT_WEIGHTS[each.status] * overlap(stems, content_words(each.statement)) for each in judged)

    def rivals(self, lesson_id: str) -> list[Lesson]:
        """The rules that contradict this one in one of its projects."""
        lesson = self.current[lesson_id]
        near = filter(_is_rule, self._near(lesson.statement, lesson_id)) if _is_rule(lesson) else ()
        rivals = (each for each in near if share_scope(lesson, each) and contradicts(lesson.statement, each.statement))
        return list(filterfalse(self._is_taken_back, rivals))

    def _is_taken_back(self, lesson: Lesson) -> bool:
        """Every turn that it quotes has been rewound."""
        has_finding = lesson is not self._context.lessons.get(lesson.id)
        return lesson.is_as_mined and bool(lesson.evidence) and not (has_finding or self._context.filed.get(lesson.id))

    def written_rule(self, candidate: RuleCandidate) -> WrittenRule | None:
        projects = {GLOBAL_SCOPE, *(each.project.casefold() or GLOBAL_SCOPE for each in candidate.sightings)}
        is_everywhere = any(not each.project for each in candidate.sightings)
        alike = self._written.alike(candidate.wording.statement)
        return next((rule for rule in alike if is_everywhere or rule.project.casefold() in projects), None)

    @cached_property
    def _theirs(self) -> Lookup[Lesson]:
        entries = ((lesson.statement, lesson) for lesson in self.said if not lesson.is_as_mined)
        return Lookup(self._context.embedder, LIKELY, entries)

    @cached_property
    def _written(self) -> Lookup[WrittenRule]:
        rules = self._context.surroundings.written_rules()
        return Lookup(self._context.embedder, LIKELY, ((rule.text, rule) for rule in rules))

    def _holders(self, remark: Remark, candidate: RuleCandidate) -> Iterator[str]:
        """One turn can teach two lessons, so the note must also quote this very clause, or be worded from it."""
        for lesson_id, quote in self._context.quotes_of(remark.sighting.turn):
            lesson = self._context.lessons[lesson_id]
            pairs = [(quote, remark.clause)]
            if lesson.is_as_mined and not _is_outdated(lesson):
                pairs = [(lesson.statement, each.wording or each.clause) for each in candidate.remarks]
            shared = max(overlap(*map(content_words, pair)) for pair in pairs)
            if lesson_id in self.current and shared >= MIN_SAME_QUOTE_OVERLAP:
                yield lesson_id

    def _drawn_from(self, turn: str) -> list[Lesson]:
        filed = (lesson_id for lesson_id, _ in self._context.quotes_of(turn))
        return [self.current[each] for each in chain(filed, self._claimed[turn]) if each in self.current]

    def _related(self, candidate: RuleCandidate) -> list[Lesson]:
        return self._near(candidate.sample[-1].clause, candidate.id)[:MAX_RELATED_LESSONS]

    def _near(self, text: str, own_id: str) -> list[Lesson]:
        near = dict.fromkeys(lesson_id for _, lesson_id in self._index.near(text, MIN_RELATED_OVERLAP))
        return [self.current[lesson_id] for lesson_id in near if lesson_id != own_id]

    def _says(self, lesson: Lesson, candidate: RuleCandidate) -> bool:
        if candidate.is_void:
            return False
        if candidate.is_foreign or candidate.is_chore:
            return content_words(lesson.statement) == content_words(candidate.wording.statement)
        return affinity(self._as_remark(lesson.statement), candidate.sample) > 0


def _is_rule(lesson: Lesson) -> bool:
    return lesson.status not in ("rejected", "retired") and not (lesson.needs_wording or lesson.is_chore)


def _finding(candidate: RuleCandidate, host: Lesson | None, notes: _Notes, thresholds: Thresholds) -> Finding:
    statement, needs_wording = candidate.wording
    factors = dict.fromkeys(_reasons(candidate), 0.0)  # each with what it adds to the log-odds
    if leaning := notes.leaning(candidate):
        factors[f"Your verdicts on lessons like it {'raise' if leaning > 0 else 'lower'} it."] = leaning
    properties: dict[str, PropertyValue] = {CHORE: True} if candidate.is_chore else {}
    properties |= {"deliver-as": "skill"} if candidate.is_request else {}
    if rule := notes.written_rule(candidate):
        factors |= _written_factor(candidate, rule)
        properties["written-in"] = rule.source
    finding = Finding(
        id=host.id if host else candidate.id,
        kind=host.kind if host else candidate.kind,
        sightings=candidate.sightings,
        statement=statement,
        title=title_of(statement),
        when=trigger_of(statement) or (f"asked to {candidate.step}" if candidate.step else ""),
        needs_wording=needs_wording,
        ready=candidate.is_ready(thresholds),
        withdrawn=candidate.is_void,
        score=round(probability(log_odds(candidate.score) + sum(factors.values())), 2),
        reasons=tuple(factors),
        sections=(Section("Already written down", (Item(f"`{rule.source}` says: {rule.text}"),)),) if rule else (),
        properties=properties,
    )
    if host is None or host.is_as_mined:
        return finding
    # More quotes never take from a note that someone else worded, and only the judge makes its own ready.
    ready = host.status == "ready" or (finding.ready and WORDED_BY not in host.properties)
    return replace(finding, ready=ready, withdrawn=False, score=max(finding.score, host.score))


def _reasons(candidate: RuleCandidate) -> Iterator[str]:
    """What the model went by, and what it can't tell, in words."""
    seen = candidate.seen
    yield f"You said it {_times(seen.times)}{f', {seen.in_words()}' if seen.times > 1 else ''}."
    if candidate.is_chore:
        yield "It is an everyday request that teaches an agent nothing. Promoting it makes a skill."
        return
    if candidate.is_foreign:
        yield "It recurs word for word, but only a judge can read this language: run `vaultlearn sync --llm`."
        return
    counts = Counter(cue for remark in candidate.remarks for cue in remark.cues if candidate.kind != "routine")
    is_unsure = all(each.doubt for each in candidate.remarks)
    reasons = {
        "It is a standing order.": candidate.is_ordered,
        "All on one day, so it may belong to one task.": seen.sessions > 1 and seen.days == 1,
        **{f"{said} ({_times(counts[cue])}).": counts[cue] for cue, said in CUES_IN_WORDS.items()},
        "You took it back, or gave it for the moment only.": candidate.members[-1].doubt == "void",
        "The words around it may change its meaning, so read the quotes.": is_unsure,
        "It says little. Add when or how you want it done.": candidate.is_bland,
        "It is a request, so it makes a skill that you invoke.": candidate.is_request,
        "No sentence of yours states it alone, so it needs your wording.": candidate.wording.needs_wording,
    }
    yield from (reason for reason, holds in reasons.items() if holds)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or counted(count, "time")


def _written_factor(candidate: RuleCandidate, rule: WrittenRule) -> dict[str, float]:
    """Only a session that began once the line was written had been given it."""
    earlier = {each.session for each in candidate.sightings if not rule.written or each.at <= rule.written}
    since = sum(each.session not in earlier for each in candidate.sightings)
    if since and not candidate.is_request:
        said = f"It was written down by {day(rule.written)} and you have said it {_times(since)} since"
        return {f"{said}, so the agent is ignoring that rule.": IGNORED_WEIGHT}
    return {f"It is already written down in `{rule.source}`.": WRITTEN_WEIGHT}


def _with_conflicts(findings: dict[str, Finding], notes: _Notes) -> list[Finding]:
    """Lessons that can't both hold in one project stay two notes, and only the later can be ready."""
    rivals = {lesson_id: notes.rivals(lesson_id) for lesson_id in findings}
    for lesson in list(chain.from_iterable(rivals.values())):
        if lesson.id not in findings and lesson.status in OPEN_STATUSES:
            findings[lesson.id], rivals[lesson.id] = _as_it_stands(lesson), notes.rivals(lesson.id)
    return [_in_conflict(each, notes.current[each.id], rivals[each.id]) for each in findings.values()]


def _in_conflict(finding: Finding, lesson: Lesson, rivals: Sequence[Lesson]) -> Finding:
    if not rivals:
        return finding
    is_earlier = [_last_said(other) <= _last_said(lesson) for other in rivals]
    items = tuple(
        Item(f"{'Earlier' if earlier else 'Later'}, you said otherwise: {other.statement}", other.id)
        for other, earlier in zip(rivals, is_earlier, strict=True)
    )
    finding = replace(finding, sections=(*finding.sections, Section("Conflicts", items)))
    if all(is_earlier):
        return finding
    reasons = ("You have since changed your mind.",)
    return replace(finding, ready=False, score=min(finding.score, MAX_DOUBTED_SCORE), reasons=reasons)


def _last_said(lesson: Lesson) -> str:
    return max((sighting.at for sighting in lesson.evidence), default=lesson.last_seen)


def _as_it_stands(lesson: Lesson) -> Finding:
    """For a note whose own cluster has not changed."""
    reasons = tuple(line.removeprefix("- ") for line in lesson.sections.get(REASONS_HEADING, "").splitlines())
    properties = {name: lesson.properties[name] for name in _KEPT_PROPERTIES if name in lesson.properties}
    return Finding(
        lesson.id, lesson.kind, (), lesson.statement, lesson.title, lesson.when, lesson.needs_wording,
        ready=lesson.status == "ready", score=lesson.score, reasons=reasons, properties=properties,
    )  # fmt: skip


def _is_outdated(lesson: Lesson) -> bool:
    """Whether release 0.2 last ranked it. Its reasons opened with "Said", and its preferences had a `taste`."""
    is_old = lesson.sections.get(REASONS_HEADING, "").startswith("- Said ") or "taste" in lesson.properties
    return lesson.status in OPEN_STATUSES and (is_old or has_stock_wording(lesson)) and lesson.is_as_mined


def _reworded(lesson: Lesson) -> Finding:
    """An outdated note that no cluster continues keeps its quotes, and says no more than they do."""
    finding = _as_it_stands(lesson)
    if has_stock_wording(lesson) or "taste" in lesson.properties:
        statement = own_wording(lesson.evidence) or sentence(
            lesson.evidence[-1].quote if lesson.evidence else lesson.id
        )
        finding = replace(finding, statement=statement, title=title_of(statement), when="", needs_wording=True)
    reasons = ("An earlier release drew it from these quotes, and this one doesn't. Check that they say it.",)
    return replace(finding, ready=False, score=min(lesson.score, MAX_DOUBTED_SCORE), reasons=reasons)
