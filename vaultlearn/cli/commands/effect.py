from collections import Counter
from pathlib import Path

import click
from msgspec.structs import asdict

from vaultlearn.cli.effect_views import say_diagnosis
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.model.moments import day
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.measuring.effect import Effect, measure_effects

_COLOURS = {"helped": "green", "harmed": "red", "no-change": "yellow"}


@click.command("effect")
@click.argument("lesson_ids", metavar="[ID]...", nargs=-1)
@common_options
def command(lesson_ids: tuple[str, ...], vault: Path | None, as_json: bool) -> None:
    """Show whether promoted lessons work, and what to do about those that don't.

    For each lesson it counts the sessions in which it came up again, out of those that did its kind of work, before
    and after its promotion. The verdict is helped, no-change or harmed, and unknown until the counts can tell. Each
    finding comes with the command that acts on it. Give an ID to see how that lesson was measured.
    """
    effects = measure_effects(workspace_at(vault), lesson_ids)
    if as_json:
        say_json([_as_json(effect) for effect in effects])
        return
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
        "standing": effect.standing,
        "record": effect.record,
        "under_evaluation": effect.is_under_evaluation,
        "diagnosis": [remedy.diagnosis for remedy in effect.remedies],
    }


def _say_effect(effect: Effect, *, in_full: bool) -> None:
    found = effect.measurement
    say(f"{effect.lesson.id}  ", nl=False, bold=True)
    say(f"{found.verdict:<9}  ", nl=False, fg=_COLOURS.get(found.verdict))
    say(effect.lesson.title)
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
        say(f"  Standing: {effect.standing} ({effect.record})")
    for remedy in effect.remedies:
        say_diagnosis(remedy.diagnosis)
    say()
