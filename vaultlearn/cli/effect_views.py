"""What `effect` and `audit` print alike."""

from vaultlearn.cli.output import say
from vaultlearn.effect.diagnosis import Diagnosis


def say_diagnosis(diagnosis: Diagnosis) -> None:
    say(f"  {diagnosis.finding.capitalize()}: ", nl=False, fg="yellow")
    say(diagnosis.detail)
    if diagnosis.command:
        say(f"    {diagnosis.command}", bold=True)
