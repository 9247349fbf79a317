"""Review verdicts as examples of what to keep, merge and drop."""

import heapq
from collections.abc import Sequence

from vaultlearn.delivery.datasets.conversation import Message
from vaultlearn.delivery.datasets.records import Example
from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words, overlap

VERDICTS = {"promoted": "keep", "merged": "merge", "rejected": "drop"}
QUOTES = 5
NEIGHBOURS = 3
INSTRUCTION = (
    "Review this candidate lesson for a coding agent. "
    "Answer `keep`, `drop`, or `merge into` and the id of an existing lesson that says the same."
)


def verdict_example(
    lesson: Lesson, quotes: Sequence[Sighting], library: Sequence[Lesson], heir: Lesson | None
) -> Example:
    """Every example lists its nearest lessons, so that being shown some doesn't give a merge away."""
    words = content_words(lesson.statement)
    others = (other for other in library if other.id != lesson.id and other != heir)
    nearest = heapq.nlargest(NEIGHBOURS, others, key=lambda other: overlap(words, content_words(other.statement)))
    shown = sorted([*filter(None, [heir]), *nearest][:NEIGHBOURS], key=lambda other: other.id)
    lines = [INSTRUCTION, "", f"Candidate ({lesson.kind}): {lesson.statement}"]
    if quotes:
        lines += [
            "",
            "Evidence:",
            *(f"- {each.role}: {shorten(one_line(each.quote), 300)}" for each in quotes[:QUOTES]),
        ]
    if shown:
        lines += ["", "Existing lessons:", *(f"- {other.id}: {other.statement}" for other in shown)]
    verdict = VERDICTS[lesson.status]
    prompt: Message = {"role": "user", "content": redact("\n".join(lines))}
    answer: Message = {"role": "assistant", "content": f"merge into {heir.id}" if heir else verdict}
    return Example({"prompt": [prompt], "completion": [answer]}, lesson.id, quotes[0].at if quotes else "", verdict)
