"""The commands that measure whether lessons help."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
from msgspec.structs import asdict

from vaultlearn.cli.commands.verdicts import say_outcome
from vaultlearn.cli.options import PATH, command, flag, open_vault
from vaultlearn.cli.output import say, say_json, say_labelled
from vaultlearn.effect.assess import measure_effects
from vaultlearn.effect.audit import audit
from vaultlearn.effect.diagnosis import Diagnosis, Effect
from vaultlearn.effect.feedback import give_feedback
from vaultlearn.effect.report import write_report
from vaultlearn.model.times import day
from vaultlearn.text.terminal import counted

_COLOURS = {"helped": "green", "harmed": "red", "no-change": "yellow"}


@command("effect")
@click.argument("lesson_ids", metavar="[ID]...", nargs=-1)
def effect_command(lesson_ids: tuple[str, ...]) -> None:
    """Show whether promoted lessons work, and what to do about those that don't.

    For each lesson it counts the sessions in which it came up again, out of those that did its kind of work, before
    and after its promotion. The verdict is helped, no-change or harmed, and unknown until the counts can tell. Each
    finding comes with the command that acts on it. Give an ID to see how that lesson was measured.
    """
    effects = measure_effects(open_vault(), lesson_ids)
    say_json(map(_as_json, effects))
    for effect in effects:
        _say_effect(effect, in_full=bool(lesson_ids))
    if not effects:
        say("No lesson is promoted yet, so there is nothing to measure. Start with: vaultlearn review", err=True)
    elif not lesson_ids:
        verdicts = Counter(effect.measurement.verdict for effect in effects)
        say(f"{counted(len(effects), 'lesson')}: {', '.join(f'{n} {verdict}' for verdict, n in verdicts.items())}.")


def _as_json(effect: Effect) -> dict[str, object]:
    return {
        "id": effect.lesson.id,
        "title": effect.lesson.title,
        **asdict(effect.measurement),
        "since": effect.timeline.since,
        "opportunity": effect.timeline.work.in_words(),
        "delivered": effect.delivered,
        "tokens": effect.tokens,
        "standing": effect.lesson.standing,
        "record": effect.record,
        "under_evaluation": effect.is_under_evaluation,
        "diagnosis": [remedy.diagnosis for remedy in effect.remedies],
    }


def _say_effect(effect: Effect, *, in_full: bool) -> None:
    found = effect.measurement
    say_labelled(f"{effect.lesson.id}  {found.verdict:<9}  ", effect.lesson.title, _COLOURS.get(found.verdict))
    counts = [f"before {found.before}", f"after {found.after}"]
    if found.withheld:
        counts.append(f"withheld {found.withheld}")
    if found.after.opportunities:
        counts.append("change {:+.0f} to {:+.0f} points".format(*(100 * bound for bound in found.interval)))
    say(f"  Repeats: {', '.join(counts)}")
    say(f"  {found.why}", dim=True)
    if in_full:
        say(f"  Counted: {effect.timeline.work.in_words()}, split at {day(effect.timeline.since) or 'the first'}")
        say(f"  Delivered: in {counted(effect.delivered, 'session')} of those after; {counted(effect.tokens, 'token')}")
        say(f"  Standing: {effect.lesson.standing} ({effect.record})")
    _say_diagnoses(remedy.diagnosis for remedy in effect.remedies)
    say()


def _say_diagnoses(diagnoses: Iterable[Diagnosis]) -> None:
    for diagnosis in diagnoses:
        say_labelled(f"  {diagnosis.finding.capitalize()}: ", diagnosis.detail, "yellow")
        if diagnosis.command:
            say(f"    {diagnosis.command}", bold=True)


@command("feedback")
@click.argument("lesson_id", metavar="ID")
@flag("--helped", "--helpful", "helped", help="The lesson helped.")
@flag("--harmed", "--harmful", "harmed", help="It misled the agent, or got in the way.")
@click.option("--note", "--reason", "note", default="", metavar="TEXT", help="What happened.")
def feedback_command(lesson_id: str, helped: bool, harmed: bool, note: str) -> None:
    """Say that a lesson helped or harmed.

    Harm weighs four times as much as help, and a report loses half its weight in 90 days. Five recent reports of
    help make a lesson proven. Two of harm make it deprecated, and no agent gets it any more. A change of standing
    is one commit, with its reason.
    """
    if helped == harmed:
        raise click.UsageError("Give either --helped or --harmed.")
    result = give_feedback(open_vault(), lesson_id, helped, note)
    say_json(result)
    say(f"Noted that {result.id} {'helped' if helped else 'harmed'}. It is {result.standing}: {result.record}.")
    if result.change:
        say_outcome(result.change)
    if harmed and result.standing != "deprecated":
        say(f"To stop delivering it now: vaultlearn revert {result.id}")


@command("audit")
@click.argument("place", metavar="[PATH]", default=".", type=PATH)
@flag("--all", "everything", help="List every rule with its cost, not only those with a finding.")
def audit_command(place: Path, everything: bool) -> None:
    """Check the rules that you wrote in AGENTS.md or CLAUDE.md against your logs.

    Shows which are ignored, which name a file or command that is gone, which contradict each other or what you have
    said since, and what each costs in tokens. PATH is a project's folder or one file; the default is the project
    that you are in. It changes nothing.
    """
    result = audit(open_vault(), place)
    say_json(result)
    flagged = [rule for rule in result.rules if rule.diagnosis]
    for rule in result.rules if everything else flagged:
        say_labelled(f"{rule.file}:{rule.line}  ", f"{rule.text}  ({counted(rule.tokens, 'token')})")
        _say_diagnoses(rule.diagnosis)
    if flagged or everything:
        say()
    for name, tokens in result.files.items():
        say(f"{name} costs about {counted(tokens, 'token')} in every session that loads it.")
    checked = f"checked against {counted(result.sessions, 'session')} of {result.project}"
    say(f"{len(flagged)} of {counted(len(result.rules), 'sentence')} with a finding, {checked}.")
    if not result.sessions:
        say("Without sessions, no rule can show as ignored. Run: vaultlearn sync", err=True)
    elif not everything:
        say("For the cost of each: vaultlearn audit --all", err=True)


@command("report")
def report_command() -> None:
    """Write a note with charts of how the lessons are doing.

    Report.md in the workshop shows repeats per session over time, each lesson before and after, the tokens spent on
    delivery, the review backlog and the week's changes. Obsidian and GitHub draw its charts. Running it again keeps
    what you wrote below its last line.
    """
    workspace = open_vault()
    say_json(report := write_report(workspace))
    say(f"Wrote {workspace.root / report.path}")
    totals = f"{counted(report.repeats, 'repeat')} in {counted(report.sessions, 'session')}"
    say(f"{totals}. {report.repeats_once_ready:,} came after the lesson was already ready to promote.")
